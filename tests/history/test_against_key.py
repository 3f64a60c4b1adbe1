import subprocess
import sys
from pathlib import Path


def test_a_generated_history_gives_the_benchmarks_answer_key():
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.why", "--commits=120", "--files=25"],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    rows = [line.strip("| ").split(" | ") for line in done.stdout.splitlines()]
    table = {name: cells for name, *cells in rows}
    assert table["why, no limit"][:4] == ["100.0%", "100.0%", "0", "0"]
    assert table["why, 800 tokens"][0] == "100.0%"
    assert int(table["git log, no limit"][2]) > 0
