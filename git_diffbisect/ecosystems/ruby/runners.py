"""RSpec and minitest. Code in `injected/`, which every Ruby process preloads, hooks into both."""

import os
import re
import shutil
from pathlib import Path

from git_diffbisect.ecosystems.command_line import UsersCommand, as_pattern
from git_diffbisect.ecosystems.ruby.errors import raised_in_test
from git_diffbisect.ecosystems.runners import Plan, Runner
from git_diffbisect.failure.results import Test

_INJECTED = Path(__file__).with_name("injected")
# An example with no description is named by its code, which no filter matches.
_CODE = re.compile(r"is_expected|expect[ ({]|should|must_|assert|[{(]")


def _preload(plan: Plan) -> dict[str, str]:
    # Runners leave files below a `lib/ruby` out of the stacks that they print.
    folder = plan.folder / "lib" / "ruby"
    shutil.copytree(_INJECTED, folder)
    (folder / "root").write_bytes(bytes(plan.root))
    (folder / "settings").write_text(f"{plan.seed}\n{'forgiving' * plan.forgiving}")
    for runner in RUNNERS:
        lines = (f"{t.suite}\t{t.name}\t{t.enclosing}\n" for t in plan.focus_of(runner.name))
        (folder / f"{runner.name}.focus").write_bytes("".join(lines).encode(errors="replace"))

    options = plan.env.get("RUBYOPT", "")
    if len(str(folder).split()) == 1:
        return {"RUBYOPT": f"{options} -r{folder}/diffbisect".lstrip()}
    # RUBYOPT has no way to quote a space.
    libraries = os.pathsep.join(filter(None, [plan.env.get("RUBYLIB"), str(folder)]))
    return {"RUBYOPT": f"{options} -rdiffbisect".lstrip(), "RUBYLIB": libraries}


def _rspec_command(test: Test, user: UsersCommand) -> list[str]:
    start = user.without_tests(test.suite, "rspec") or [*_bundled(user), "rspec"]
    words = [*start, user.path_to(test.suite)]
    return [*words, "-e", test.name] if test.name and not _CODE.search(test.name) else words


def _minitest_command(test: Test, user: UsersCommand) -> list[str]:
    words = [*_bundled(user), "ruby", "-Ilib:test", user.path_to(test.suite)]
    method = test.name.partition("#test_")[2]
    is_plain = method and not _CODE.search(method)
    return [*words, "-n", f"/{as_pattern(method)}$/"] if is_plain else words


def _bundled(user: UsersCommand) -> list[str]:
    return ["bundle", "exec"] if "bundle exec" in " ".join(user.words) else []


RUNNERS = (
    Runner("rspec", raised_in_test, prepare=_preload, shortest_command=_rspec_command),
    # The same preload serves it.
    Runner("minitest", raised_in_test, shortest_command=_minitest_command),
)
