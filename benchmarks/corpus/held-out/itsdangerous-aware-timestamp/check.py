from datetime import datetime

from itsdangerous import TimestampSigner

signer = TimestampSigner("example")
value, signed_at = signer.unsign(signer.sign("note"), return_timestamp=True)
assert value == b"note"
assert signed_at > datetime(2020, 1, 1)
