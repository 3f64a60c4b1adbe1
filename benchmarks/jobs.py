"""The time of a search with several jobs, against the same search with one.

python -m benchmarks.jobs [--hunks 256] [--sleep 1.5] [--jobs 4] [--positions 4]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.sleepers import conclude, timed_pairs

_TARGET = 1.8


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hunks", type=int, default=256)
    parser.add_argument("--sleep", type=float, default=1.5)
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("--positions", type=int, default=4)
    options = parser.parse_args()
    print(f"{options.hunks:,} hunks, a test of {options.sleep} s, 1 job against {options.jobs}")
    with tempfile.TemporaryDirectory() as folder:
        pairs = timed_pairs(
            Path(folder), options.hunks, options.sleep, options.positions, options.jobs
        )
    return conclude(pairs, _TARGET)


if __name__ == "__main__":
    sys.exit(main())
