"""RSpec and minitest. Code in `injected/`, which every Ruby process preloads, hooks into both."""

import os
import shutil
from pathlib import Path

from git_diffbisect.ecosystems.ruby.errors import raised_in_test
from git_diffbisect.ecosystems.runners import Plan, Runner

_INJECTED = Path(__file__).with_name("injected")


def _preload(plan: Plan) -> dict[str, str]:
    # Runners leave files below a `lib/ruby` out of the stacks that they print.
    folder = plan.folder / "lib" / "ruby"
    shutil.copytree(_INJECTED, folder)
    (folder / "root").write_bytes(bytes(plan.root))
    for runner in RUNNERS:
        lines = (f"{test.suite}\t{test.name}\n" for test in plan.focus_of(runner.name))
        (folder / f"{runner.name}.focus").write_bytes("".join(lines).encode(errors="replace"))

    options = plan.env.get("RUBYOPT", "")
    if len(str(folder).split()) == 1:
        return {"RUBYOPT": f"{options} -r{folder}/diffbisect".lstrip()}
    # RUBYOPT has no way to quote a space.
    libraries = os.pathsep.join(filter(None, [plan.env.get("RUBYLIB"), str(folder)]))
    return {"RUBYOPT": f"{options} -rdiffbisect".lstrip(), "RUBYLIB": libraries}


RUNNERS = (
    Runner("rspec", raised_in_test, prepare=_preload),
    Runner("minitest", raised_in_test),  # the same preload serves it
)
