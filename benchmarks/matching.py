"""How the time to align a diff on its syntax grows with its size.

Each generated Python file has 100 lines. Full indents all of them otherwise, renames a variable in
every function, reverses their order, and moves every tenth file. The time is that of finding the
pieces of all the files, for 300 files and for ten times as many. Each is taken in a process of its
own, with the collector set as the command sets it. The smaller one is the mean of three runs before
the larger and three after it.
"""

import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import fmean

from git_diffbisect.cli.main import tune_interpreter
from git_diffbisect.diff import Changes, freeze
from git_diffbisect.edits import SyntaxAlignment
from git_diffbisect.git import Repository

FILES = 300
_FUNCTION = """def step_{file}_{number}(items, limit):
    total = {number}
    for item in items:
        if item.size > limit:
            total += weigh(item, '{file}')
        else:
            log(item.name)
    return total


"""


def _seconds(files: int) -> float:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        functions = [[_FUNCTION.format(file=f, number=n) for n in range(10)] for f in range(files)]
        for number, texts in enumerate(functions):
            (root / f"m{number}.py").write_text("".join(texts))
        identity = "-c user.name=Benchmark -c user.email=benchmark@example.invalid"
        script = f"git init -q && git add . && git {identity} commit -qm Base && rm *.py"
        subprocess.run(script, shell=True, cwd=root, check=True)
        for number, texts in enumerate(functions):
            text = "".join(texts[::-1]).replace("    ", "  ").replace("total", "sum_")
            (root / f"{'m' if number % 10 else 'moved'}{number}.py").write_text(text)
        repository = Repository.discover(root)
        with closing(Changes(repository, freeze(repository), align=SyntaxAlignment)) as changes:
            start = time.perf_counter()
            if any(map(changes.aligned, changes.files)):
                raise SystemExit("A pure refactoring gave pieces.")
            return time.perf_counter() - start


def main() -> None:
    with ProcessPoolExecutor(1, max_tasks_per_child=1, initializer=tune_interpreter) as processes:
        times = list(processes.map(_seconds, [*[FILES] * 3, 10 * FILES, *[FILES] * 3]))
    large = times.pop(3)
    small = fmean(times)
    print(
        f"{FILES} files: {small:.1f} s. Ten times as many take {large / small:.1f} times as long."
    )


if __name__ == "__main__":
    main()
