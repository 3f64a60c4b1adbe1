"""The time of `-h`, against a Python that only imports click: `python -m benchmarks.startup`."""

import subprocess
import sys
import time
from statistics import median

_ROUNDS = 31
_HELP = "-m", "git_diffbisect", "-h"
_FLOOR = "-c", "import click"


def milliseconds(arguments: tuple[str, ...]) -> float:
    started = time.monotonic()
    subprocess.run([sys.executable, *arguments], capture_output=True, check=True)
    return 1000 * (time.monotonic() - started)


def main() -> None:
    rounds = [(milliseconds(_HELP), milliseconds(_FLOOR)) for _ in range(_ROUNDS)]
    ours, floor = map(median, zip(*rounds, strict=True))
    print(f"-h {ours:.0f} ms, import click {floor:.0f} ms (ratio {ours / floor:.2f})")


if __name__ == "__main__":
    main()
