"""The manifests of Gradle and Maven."""

import re
from collections.abc import Iterator

from git_diffbisect.ecosystems.formats.items import Format, Item, TextSpan
from git_diffbisect.ecosystems.formats.readers import TOML, XML
from git_diffbisect.ecosystems.jvm.gradle import GROOVY, KOTLIN
from git_diffbisect.ecosystems.packages import ManifestKind, under

_LOGICAL_LINE = re.compile(r"[#!][^\r\n]*|(?P<property>(?=\S)(?:\\\r\n|\\[\s\S]?|[^\\\r\n])+)")
_KEY_END = re.compile(r"(?<!\\)[\s=:]")
_GRADLE_ENTRIES = (
    "include/#",
    "includeBuild",
    "includeFlat",
    "project.*Dir",  # says where a module is, so it must go before the module can
    "**/*dependencies/*",
    "**/plugins/*",
    "**/apply",
    *under(("**/", "**/*."), "ext/*", "ext.*", "extra", "extra.*"),
)


def _properties(text: str) -> Iterator[Item]:
    """The logical lines of a Java properties file."""
    for found in _LOGICAL_LINE.finditer(text):
        if found["property"]:
            yield Item((_KEY_END.split(found[0], maxsplit=1)[0],), TextSpan(*found.span()))


MANIFESTS = (
    ManifestKind("gradle", ("*.gradle",), GROOVY, _GRADLE_ENTRIES),
    ManifestKind("gradle", ("*.gradle.kts",), KOTLIN, _GRADLE_ENTRIES),
    ManifestKind("gradle", ("gradle.properties",), Format(_properties), ("*",)),
    ManifestKind("gradle", ("*.versions.toml",), TOML, ("*/*",)),
    ManifestKind(
        "maven",
        ("pom.xml",),
        XML,
        under(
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
)
