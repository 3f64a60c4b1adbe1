"""Lines that the tools of many languages print alike."""

from git_diffbisect.ecosystems.errors import LINE, PATH, Sign, Tier
from git_diffbisect.ecosystems.output.faults import build_errors

READERS = ((Tier.BUILD, build_errors),)
PATTERNS = (
    # The format of the GNU coding standards
    (Sign.BUILD_ERROR, rf"{PATH}:{LINE}(?::\d+)?: (?:fatal )?error: (?P<message>.+)"),
    (Sign.BUILD_NOTE, rf"(?P<path>[^\s:][^:]*):{LINE}:\d+: note: "),
    # bash and dash
    (Sign.BROKEN_MESSAGE, r"(?:^|: )([^\s:]+): command not found$|: \d+: ([^\s:]+): not found$"),
    # TAP
    (Sign.TOTALS, r"[#\u2139] (?:pass|fail) (\d{1,9})\b"),
    (Sign.HALT, r"Bail out!"),
    (Sign.TOTALS, r"[= ]*\d+ [a-z]"),
)
