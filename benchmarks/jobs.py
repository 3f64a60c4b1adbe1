"""The time of a search with several jobs, against the same search with one.

python -m benchmarks.jobs [--hunks 256] [--sleep 1.5] [--jobs 4] [--positions 4]
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.sleepers import compare, conclude, make_diff, search

_TARGET = 1.8


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hunks", type=int, default=256)
    parser.add_argument("--sleep", type=float, default=1.5)
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("--positions", type=int, default=4)
    options = parser.parse_args()
    print(f"{options.hunks:,} hunks, a test of {options.sleep} s, 1 job against {options.jobs}")
    pairs = []
    with tempfile.TemporaryDirectory() as folder:
        for culprit in sorted(random.Random(0).sample(range(options.hunks), options.positions)):
            root = Path(folder, str(culprit))
            make_diff(root, options.hunks, culprit)
            one, many = (search(root, options.sleep, f"--jobs={n}") for n in (1, options.jobs))
            compare(culprit, one, many)
            pairs.append((one, many))
    return conclude(pairs, _TARGET)


if __name__ == "__main__":
    sys.exit(main())
