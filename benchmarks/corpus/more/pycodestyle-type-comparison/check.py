import sys

import pycodestyle

checker = pycodestyle.Checker(lines=["same = type(1) == int\n"], quiet=2)
sys.exit(1 if checker.check_all() else 0)
