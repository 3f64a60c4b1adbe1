"""The table of manifest kinds: which files, in which syntax, and which items are entries.

Entries are given as patterns (patterns.py) for the paths of items. `#` is an element of an array.
"""

from dataclasses import dataclass

from git_diffbisect.reduce.manifests.go_items import go_items
from git_diffbisect.reduce.manifests.gradle_items import groovy_items, kotlin_items
from git_diffbisect.reduce.manifests.json_items import json_items
from git_diffbisect.reduce.manifests.manifest import Syntax
from git_diffbisect.reduce.manifests.property_items import property_items
from git_diffbisect.reduce.manifests.requirement_items import requirement_items
from git_diffbisect.reduce.manifests.ruby_items import ruby_items
from git_diffbisect.reduce.manifests.toml_items import toml_items
from git_diffbisect.reduce.manifests.xml_items import xml_items


@dataclass(frozen=True)
class Kind:
    adapter: str
    files: tuple[str, ...]  # globs for the end of a path
    syntax: Syntax
    entries: tuple[str, ...]


_HASH_COMMENT = r"#[^\r\n]*"
_SLASH_COMMENT = r"//[^\r\n]*"

_GO = Syntax(go_items, _SLASH_COMMENT)
_GROOVY = Syntax(groovy_items, _SLASH_COMMENT)
_JSON = Syntax(json_items)
_KOTLIN = Syntax(kotlin_items, _SLASH_COMMENT)
_PROPERTIES = Syntax(property_items)
_REQUIREMENTS = Syntax(requirement_items)
_RUBY = Syntax(ruby_items, _HASH_COMMENT)
_TOML = Syntax(toml_items, _HASH_COMMENT)
_XML = Syntax(xml_items, r"<!--(?:(?!-->).)*-->")


def _under(parents: tuple[str, ...], *patterns: str) -> tuple[str, ...]:
    return tuple(parent + pattern for parent in parents for pattern in patterns)


_GRADLE_ENTRIES = (
    "include/#",
    "includeBuild",
    "includeFlat",
    "project.*Dir",  # says where a module is, so it must go before the module can
    "**/*dependencies/*",
    "**/plugins/*",
    "**/apply",
    *_under(("**/", "**/*."), "ext/*", "ext.*", "extra", "extra.*"),
)

KINDS = (
    Kind(
        "python",
        ("pyproject.toml",),
        _TOML,
        (
            "build-system/requires/#",
            "project/dependencies/#",
            "project/optional-dependencies/*/#",
            "project/*scripts/*",
            "project/entry-points/*/*",
            "dependency-groups/*/#",
            "tool/poetry/*dependencies/*",
            "tool/poetry/group/*/dependencies/*",
            "tool/poetry/extras/*/#",
            "tool/poetry/scripts/*",
            "tool/pdm/dev-dependencies/*/#",
            "tool/hatch/envs/*/*dependencies/#",
            "tool/uv/*-dependencies/#",
            "tool/uv/sources/*",
            "tool/uv/workspace/members/#",
        ),
    ),
    Kind(
        "python",
        (
            *_under(("*requirements*", "requirements/*"), ".txt", ".in"),
            "constraints*.txt",
        ),
        _REQUIREMENTS,
        # Options stay: without its --index-url, a probe would install a stranger's package.
        ("requirement", "include"),
    ),
    Kind("pipenv", ("Pipfile",), _TOML, ("*packages/*", "scripts/*", "requires/*")),
    Kind(
        "node",
        ("package.json",),
        _JSON,
        (
            "dependencies/*",
            "*Dependencies/*",
            "peerDependenciesMeta/*",
            "scripts/*",
            "workspaces/#",
            "workspaces/*/#",
            "overrides/*",
            "resolutions/*",
            "pnpm/overrides/*",
        ),
    ),
    Kind(
        "composer",
        ("composer.json",),
        _JSON,
        (
            "require/*",
            "require-dev/*",
            "conflict/*",
            "provide/*",
            "replace/*",
            "suggest/*",
            "scripts/*",
            "repositories/*",
        ),
    ),
    Kind("ruby", ("Gemfile", "gems.rb", "*.gemfile"), _RUBY, ("gem", "gemspec")),
    Kind(
        "cargo",
        ("Cargo.toml",),
        _TOML,
        (
            *_under(("", "target/*/", "workspace/"), "*dependencies/*"),
            "workspace/*members/#",
            "workspace/exclude/#",
            "patch/*/*",
            "features/*",  # an optional dependency cannot go while a feature names it
        ),
    ),
    Kind(
        "go",
        ("go.mod", "go.work"),
        _GO,
        ("require", "replace", "exclude", "retract", "use", "tool"),
    ),
    Kind("gradle", ("*.gradle",), _GROOVY, _GRADLE_ENTRIES),
    Kind("gradle", ("*.gradle.kts",), _KOTLIN, _GRADLE_ENTRIES),
    Kind("gradle", ("gradle.properties",), _PROPERTIES, ("*",)),
    Kind("gradle", ("*.versions.toml",), _TOML, ("*/*",)),
    Kind(
        "maven",
        ("pom.xml",),
        _XML,
        _under(
            ("project/", "project/profiles/profile/"),
            "modules/module",
            "dependencies/dependency",
            "dependencyManagement/dependencies/dependency",
            "build/plugins/plugin",
            "build/pluginManagement/plugins/plugin",
            "reporting/plugins/plugin",
            "properties/*",
        ),
    ),
    Kind(
        "dotnet",
        ("*.csproj", "*.fsproj", "*.vbproj", "Directory.*.props", "Directory.*.targets"),
        _XML,
        ("**/ItemGroup/*",),
    ),
)

LOCKFILES = (
    "*.lock",
    "*.lockfile",
    "*requirements*[._-]lock.txt",
    "bun.lockb",
    "gems.locked",
    "go.sum",
    "go.work.sum",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "packages.lock.json",
    "pnpm-lock.yaml",
    "pylock.toml",
    "pylock.*.toml",
)
