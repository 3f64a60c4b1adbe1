"""Manifests and lockfiles as regions. No package manager runs here."""

import json
import re
from contextlib import closing

import pytest

from git_diffbisect.commands.keeping import matching
from git_diffbisect.commands.questions.broke import Broke
from git_diffbisect.diff import freeze
from git_diffbisect.diff.merging import regions_by_side
from git_diffbisect.diff.sides import freeze_merge
from git_diffbisect.git import Repository
from git_diffbisect.subset import Subset


def changes_of(repo, old, new):
    repo.commit(old)
    repo.write(new)
    repository = Repository.discover(repo.root)
    return closing(Broke().changes(repository, freeze(repository), by_package=True))


def labels(changes):
    return [str(region.upgrade or region.kind) for region in changes.regions]


def reverting(changes, *wanted):
    off = Subset.of(labels(changes).index(label) for label in wanted)
    return {path: file.data for path, file in changes.overlay(off).items()}


def manifest(dependencies, **others):
    return json.dumps({**others, "dependencies": dependencies}, indent=2) + "\n"


def npm_lock(direct, **entries):
    packages = {f"node_modules/{name}": entry for name, entry in entries.items()}
    lock = {"lockfileVersion": 3, "packages": {"": {"dependencies": direct}, **packages}}
    return json.dumps(lock, indent=2) + "\n"


STYLES = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
def test_neighbouring_lines_are_regions_of_their_own(repo, style):
    old = "# pinned\nA_b==1.0\nc[x]==1 ; os_name == 'posix'\ngone==3\n"
    new = "# pinned\nA_b==2.0\nc[x]==2 ; os_name == 'posix'\nfresh==4\n"
    path = "requirements.txt"
    with changes_of(repo, {path: style(old)}, {path: style(new)}) as changes:
        assert set(labels(changes)) == {
            "a-b 1.0 → 2.0",
            "c 1 → 2",
            "fresh 4 added",
            "gone 3 removed",
        }
        assert reverting(changes, "c 1 → 2") == {path: style(new.replace("==2 ", "==1 "))}
        assert reverting(changes, "gone 3 removed") == {
            path: style(new.replace("fr", "gone==3\nfr"))
        }
        assert reverting(changes, "fresh 4 added") == {path: style(new.replace("fresh==4\n", ""))}
        assert changes.store(changes.everything) == changes.sides.base_tree


def test_a_compiled_requirement_goes_with_its_hashes_and_its_reason(repo):
    entry = "{}=={} \\\n    --hash=sha256:{}\n    # via {}\n".format
    old, new = entry("a", 1, "aa", "x") + entry("b", 1, "bb", "a"), entry("a", 2, "cc", "x")
    with changes_of(repo, {"requirements.txt": old}, {"requirements.txt": new}) as changes:
        assert labels(changes) == ["a 1 → 2", "b 1 removed"]
        restored = reverting(changes, "b 1 removed")["requirements.txt"].decode()
        assert restored == new + entry("b", 1, "bb", "a")


def test_a_pin_gives_the_version_of_a_package_that_also_has_a_range(repo):
    def files(version):
        return {"requirements.in": f"a>={version}\n", "requirements.txt": f"a=={version}.5\n"}

    with changes_of(repo, files(1), files(2)) as changes:
        assert labels(changes) == ["a 1.5 → 2.5"]
        assert changes.store(changes.everything) == changes.sides.base_tree


@pytest.mark.parametrize(
    ("paths", "line"),
    [
        (["requirements/a.in", "requirements/a.txt"], "pip install -r requirements/a.txt"),
        (["requirements.in"], "pip install -r requirements.in"),
        (["constraints.txt"], "pip install -c constraints.txt -r requirements.txt"),
        (["api/requirements.txt"], "(cd api && pip install -r requirements.txt)"),
    ],
)
def test_pip_runs_in_the_folder_that_an_editable_line_means(repo, paths, line):
    repo.commit(dict.fromkeys(paths, "-e .\na==1\n"))
    repo.write(dict.fromkeys(paths, "-e .\na==2\n"))
    assert f"from full: {line}\n" in repo.diffbisect("--dry-run", "--", "true").stdout


def test_every_mixture_of_upgrades_and_other_edits_is_the_manifest_that_it_names(repo):
    old = manifest({"a": "1.0.0", "b": "1.0.0", "z": "1.0.0"}, type="commonjs")
    new = manifest({"b": "2.0.0", "c": "2.0.0", "z": "1.0.0"}, type="module")
    with changes_of(repo, {"package.json": old}, {"package.json": new}) as changes:
        assert len(changes.regions) == 4
        for bits in range(1, 16):
            off = {labels(changes)[index].split()[0] for index in Subset(bits)}
            wanted = {"a": "1.0.0"} if "a" in off else {}
            wanted |= {"b": "1.0.0" if "b" in off else "2.0.0"}
            wanted |= {"z": "1.0.0"} if "c" in off else {"c": "2.0.0", "z": "1.0.0"}
            text = manifest(wanted, type="commonjs" if "region" in off else "module")
            assert changes.overlay(Subset(bits))["package.json"].data.decode() == text


@pytest.mark.parametrize("style", ["plain", "crlf", "bom"])
def test_a_lockfile_is_cut_by_package(repo, style):
    def files(version):
        top = {"version": version, "dependencies": {"inner": "*"}}
        lock = npm_lock({"top": version}, inner={"version": version}, top=top)
        texts = {"package.json": manifest({"top": version}), "package-lock.json": lock}
        return {path: STYLES[style](text) for path, text in texts.items()}

    with changes_of(repo, files("1.0.0"), files("1.1.0")) as changes:
        found = [(r.upgrade.package, r.path, r.upgrade.needed_by) for r in changes.regions]
        assert found == [("inner", "package-lock.json", ("top",)), ("top", "package.json", ())]
        assert matching(changes, ["package-lock.json"]) == changes.everything
        new = files("1.1.0")
        lock = new["package-lock.json"].replace(b'"version": "1.1.0"', b'"version": "1.0.0"', 1)
        assert reverting(changes, "inner 1.0.0 → 1.1.0") == new | {"package-lock.json": lock}
        assert changes.store(changes.everything) == changes.sides.base_tree


def test_npms_first_format_stays_nested(repo):
    def files(a, b):
        top = {"version": "1", "requires": {"a": "*"}, "dependencies": {"a": {"version": a}}}
        lock = {"lockfileVersion": 1, "dependencies": {"b": {"version": b}, "top": top}}
        return {"package-lock.json": json.dumps(lock, indent=2) + "\n"}

    with changes_of(repo, files("1", "1"), files("2", "2")) as changes:
        assert [region.upgrade.needed_by for region in changes.regions] == [("top",), ()]
        lock = json.loads(reverting(changes, "a 1 → 2")["package-lock.json"])["dependencies"]
        assert (lock["top"]["dependencies"]["a"]["version"], lock["b"]["version"]) == ("1", "2")


PNPM_6 = """lockfileVersion: '6.0'

dependencies:
  top:
    specifier: '*'
    version: {0}

packages:

  /inner@{0}:
    resolution: {{integrity: sha512-{0}}}

  /top@{0}:
    resolution: {{integrity: sha512-{0}}}
    peerDependencies:
      inner: 1.x
    dependencies:
      inner: {0}
"""


def test_pnpms_sixth_format_is_cut_by_package(repo):
    old, new = ({"pnpm-lock.yaml": PNPM_6.format(version)} for version in ("1.0.0", "1.1.0"))
    with changes_of(repo, old, new) as changes:
        assert [region.upgrade.needed_by for region in changes.regions] == [("top",), ()]
        lock = reverting(changes, "inner 1.0.0 → 1.1.0")["pnpm-lock.yaml"].decode()
        assert re.findall(r"inner: (.*)", lock) == ["1.x", "1.0.0"] * 2
        assert re.findall(r" version: (.*)", lock) == ["1.1.0"]


def test_the_document_that_locks_pnpm_itself_is_left_alone(repo):
    first = "---\nlockfileVersion: '9.0'\n\npackages:\n\n  pnpm@12.0.0: {}\n\n---\n"
    old, new = ({"pnpm-lock.yaml": first + PNPM_6.format(v)} for v in ("1.0.0", "1.1.0"))
    with changes_of(repo, old, new) as changes:
        assert labels(changes) == ["inner 1.0.0 → 1.1.0", "top 1.0.0 → 1.1.0"]
        lock = reverting(changes, "top 1.0.0 → 1.1.0")["pnpm-lock.yaml"].decode()
        assert lock.startswith(f"{first}lockfileVersion: '6.0'")
        assert re.findall(r" version: (.*)", lock) == ["1.0.0"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("package.json", '{"resolutions": {"**/inner": "@V"}}'),
        ("package.json", '{"overrides": {"inner@>=1 <2" : "@V"}}'),
        ("package.json", '{"pnpm": {"overrides": {"@a/top@>1>inner": "@V"}}}'),
        ("package.json", '{"dependencies": {"alias": "npm:inner@@V"}}'),
        ("pnpm-workspace.yaml", "packages:\n  - app\ncatalog:\n  inner: ^@V # why\n  z: 1\n"),
        ("pnpm-workspace.yaml", "catalogs:\r\n    old:\r\n\r\n        'inner': '>=@V <2'\r\n"),
        ("pnpm-workspace.yaml", 'overrides:\n  # a: b\n  "top>inner": "@V"'),
    ],
)
def test_every_way_to_ask_for_a_version_is_part_of_the_upgrade(repo, path, text):
    old, new = (
        {path: text.replace("@V", v).encode(), "pnpm-lock.yaml": PNPM_6.format(v)}
        for v in ("1.0.0", "1.1.0")
    )
    with changes_of(repo, old, new) as changes:
        assert sorted(labels(changes)) == ["inner 1.0.0 → 1.1.0", "top 1.0.0 → 1.1.0"]
        assert reverting(changes, "inner 1.0.0 → 1.1.0")[path] == old[path]
        assert reverting(changes, "top 1.0.0 → 1.1.0")[path] == new[path]


def test_a_patch_goes_back_with_its_package(repo):
    def files(version):
        path = f"patches/top@{version}.patch"
        text = manifest({}, pnpm={"patchedDependencies": {f"top@{version}": path}})
        return {"package.json": text, "pnpm-lock.yaml": PNPM_6.format(version), path: "a\n"}

    old, new = files("1.0.0"), files("1.1.0")
    with changes_of(repo, old, dict.fromkeys(old) | new) as changes:
        assert labels(changes) == ["top 1.0.0 → 1.1.0", "inner 1.0.0 → 1.1.0"]
        assert changes.overlay(Subset.of([0]))["patches/top@1.1.0.patch"] is None
        assert "patches/top@1.0.0.patch" not in changes.overlay(Subset.of([1]))
        assert changes.store(changes.everything) == changes.sides.base_tree


def test_a_package_keeps_the_copy_that_it_pins(repo):
    def files(own, pinned):
        entries = {"a": {"version": own}, "b/node_modules/a": {"version": pinned}}
        entries["b"] = {"version": pinned, "dependencies": {"a": pinned}}
        return {"package-lock.json": npm_lock({"a": "*", "b": "*"}, **entries)}

    with changes_of(repo, files("2.0.0", "1.0.0"), files("3.0.0", "3.0.1")) as changes:
        lock = json.loads(reverting(changes, "a 2.0.0 → 3.0.0")["package-lock.json"])["packages"]
        assert [entry.get("version") for entry in lock.values()] == [
            None,
            "2.0.0",
            "3.0.1",
            "3.0.1",
        ]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("package.json", manifest({"a": "1"}), manifest({"a": "2"}) + "<<<<<<<\n"),
        ("package-lock.json", '{"dependencies": {"a": 1}}\n', '{"dependencies": {"a": 2}}\n'),
        ("package-lock.json", "[1]\n", "[2]\n"),
        ("uv.lock", "[[package]]\nname = 1\n", "[[package]]\nname = 2\n"),
        ("pnpm-lock.yaml", "lockfileVersion: 5.3\n", "lockfileVersion: 5.4\n"),
        ("docs/requirements.txt", "a==1\n", "a==2\n"),
    ],
)
def test_what_cannot_be_read_as_upgrades_is_text(repo, path, old, new):
    with changes_of(repo, {path: old}, {path: new}) as changes:
        assert set(labels(changes)) == {"region"}


def test_buns_binary_lockfile_keeps_the_project_from_npm(repo):
    old = {"package.json": manifest({"a": "1"}), "bun.lockb": b"\0"}
    with changes_of(repo, old, {"package.json": manifest({"a": "2"})}) as changes:
        assert labels(changes) == ["region"]


def test_vendored_packages_are_text(repo):
    def files(version):
        line = f"require a.test/b {version}\n"
        return {"go.mod": f"module x\n{line}", "go.sum": line, "vendor/modules.txt": line}

    with changes_of(repo, files("v1.0.0"), files("v1.1.0")) as changes:
        assert labels(changes) == ["region"] * 3


def test_an_upgrade_belongs_to_the_side_of_a_merge_that_made_it(repo):
    def files(a, b):
        entries = {"a": {"version": a}, "m": {"version": "1"}, "z": {"version": b}}
        return {"package-lock.json": npm_lock({}, **entries)}

    repo.commit(files("1", "1"))
    repo.git("switch", "-qc", "other")
    repo.commit(files("1", "2"))
    repo.git("switch", "-q", "main")
    repo.commit(files("2", "1"))
    repository = Repository.discover(repo.root)
    sides = freeze_merge(repository, "main", "other")
    with closing(Broke().changes(repository, sides, by_package=True)) as changes:
        found = {side: changes.upgrades(own) for side, own in regions_by_side(changes).items()}
    assert {side: [each.package for each in found[side]] for side in found} == {
        "ours": ["a"],
        "theirs": ["z"],
    }


PYPROJECT = '[project]\nname = "{}"\ndependencies = ["a=={}"]\n'


@pytest.mark.parametrize(
    ("path", "old", "new", "is_said"),
    [
        ("composer.lock", "1\n", "2\n", True),
        ("pyproject.toml", PYPROJECT.format("x", 1), PYPROJECT.format("x", 2), True),
        ("pyproject.toml", PYPROJECT.format("x", 1), PYPROJECT.format("y", 1), False),
        ("Gemfile", "gem 'a', '1'\n", "gem 'a', '2'\n", True),
        ("go.sum", "1\n", "2\n", False),  # every build fetches what it names
    ],
)
def test_a_failing_base_is_told_of_packages_that_cannot_be_searched(repo, path, old, new, is_said):
    repo.commit({path: old})
    repo.write({path: new})
    done = repo.diffbisect("--isolation", "copy", "--", "false")
    assert "does not pass on the base" in done.stderr
    assert (f"The packages in {path} differ" in done.stderr) == is_said
