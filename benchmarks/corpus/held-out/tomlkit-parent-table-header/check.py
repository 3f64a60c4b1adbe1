import sys

import tomlkit

text = tomlkit.dumps({"servers": {"alpha": {"port": 1}, "beta": {"port": 2}}})
sys.exit(0 if text.startswith("[servers]\n") else 1)
