"""A manifest of every kind, in awkward but valid layouts.

The words pkg00, pkg01, … mark the entries, in order, and stand nowhere else. Whatever holds the
word `stays` belongs to no entry.
"""

import re

PYPROJECT = '''\
# stays: café
[build-system]
requires = ["pkg00"]

[project]
name = "stays"
description = """stays "quoted" ]
[project.scripts]
fake = "stays" \\""" """"
released = 1979-05-27 07:32:00Z
dependencies = [
    # stays
    "pkg01[a,b]>=1; python_version < '4'",  # about pkg01
    'pkg02', "pkg03 @ file:///a#b",
    "pkg04"
]
optional-dependencies.test = [ "pkg05" , "pkg06", ]
scripts = { pkg07 = "a:b", "pkg08.x" = "a:c" }

[[tool.other]]
name = "stays"

[dependency-groups]
dev = [{ include-group = "pkg09" }
     , "pkg10"
     , "pkg11" ]

[[tool.other]]
dependencies = ["stays"]

[tool.poetry.group.docs.dependencies]
pkg12 = { version = "1", extras = ["x"] }'''

REQUIREMENTS = """\
# stays: café \\
--index-url file:///stays
pkg00==1.0 \\
    --hash=sha256:pkg00 \\
    --hash=sha256:pkg00
    # stays

-r pkg01.txt
--constraint=pkg02.txt  # about pkg02
-e ./lib#egg=pkg03
  pkg04 ; python_version < "4"
"""

PIPFILE = """\
[[source]]
name = "stays"  # stays: café

[packages]
pkg00 = "*"
"pkg01.x" = {version = "==1", extras = ["a"]}

[dev-packages.pkg02]
path = "pkg02"

[scripts]
pkg03 = "true"
"""

PACKAGE_JSON = """\
{
\t"name": "stays café",
\t"scripts": { "pkg00": "echo \\"},\\"", "pkg01": "b" },
\t"dependencies": {
\t\t"@scope/pkg02": "^1",
\t\t"pkg03": "2",
\t\t"pkg04": "3"
\t},
\t"dev\\u0044ependencies": {"pkg05":"1"},
\t"bundleDependencies": true,
\t"config": {"dependencies": {"stays": "1"}},
\t"workspaces": {"packages": [ "pkg06/*"
\t                           , "pkg07" ]},
\t"overrides": {"pkg08": {".": "1", "inner": "2"}}
}
"""

COMPOSER_JSON = """\
{
    "name": "stays/café",
    "repositories": [{"type": "path", "url": "pkg00"}],
    "require": {
        "acme/pkg01": "^1",
        "acme/pkg02": "^2"
    },
    "require-dev": {"acme/pkg03": "*"},
    "scripts": {"pkg04": ["a", "b"]}
}"""

GEMFILE = """\
source "file:///stays" # stays: café
gemspec path: "pkg00"
gem "pkg01", "~> 1",
    require: false # about pkg01
gem("pkg02") if RUBY_VERSION > "3"
=begin
gem "stays"
=end
stays = gem "stays"
group :test do
  gem 'pkg03'; gem "pkg04"
  platforms(:mri) { gem "pkg05" }
end
if ENV["stays"] then gem "pkg06" else gem "pkg07" end
"""

CARGO_TOML = """\
[package]
name = "stays"  # stays: café

[workspace]
members = ["pkg00", 'pkg01']

[dependencies]
pkg02.version = "1"
pkg03 = { path = "a", optional = true }
pkg02.features = ["pkg02"]

[[bin]]
name = "stays"

[dev-dependencies.pkg04]
version = "1"
# stays
features = [
  "pkg04",
]

[target.'cfg(target_os = "linux")'.build-dependencies]
pkg05 = "1"

[workspace.dependencies]
pkg06 = "1"

[features]
pkg07 = []
"""

GO_MOD = """\
module example.test/stays // stays: café

go 1.19

require example.test/pkg00 v1.0.0

require (
\t// stays (
\texample.test/pkg01 v1.0.0 // indirect, pkg01
\t"example.test/pkg02" v1.2.0
)

replace example.test/pkg03 => ../a

exclude example.test/pkg04 v1.1.0

retract (
\t[v1.0.0-pkg05, v1.0.5]
\tv1.1.0-pkg06
)
"""

GO_WORK = """\
go 1.19 // stays: café

use ./pkg00
use (
\t./pkg01
\t./pkg02
)

replace example.test/pkg03 v1.0.0 => ./a
"""

BUILD_GRADLE = """\
// stays: café {
buildscript { dependencies { classpath 'g:pkg00:1' } }
plugins {
    id 'pkg01'; id "pkg02" version "1" apply false
}
apply plugin: 'pkg03'
ext.pkg04 = '1'
ext {
    pkg05 = [a: 1,
             b: 2]
}
def stays = "${['}'].collect { "\\"$it" }}" =~ /stays{"'/
def half = 4 / 2 // stays / '
def text = '''
dependencies { api 'stays' }
'''
subprojects { project ->
    dependencies { handler ->
        /* api 'stays' */
        api libs.pkg06 // about pkg06
        api project(':pkg07')
        implementation group: 'g',
            name: 'pkg08'
        implementation("g:pkg09:${version}") {
            exclude group: 'pkg09'
        }
        if (stays) {
            api 'g:pkg10:1'
        }
        else {
            api('g:pkg11:1')
                .because('pkg11')
        }
        if (a)
            api 'g:pkg12:1'
    }
}
task copy(type: Copy) { include 'stays' }
"""

SETTINGS_GRADLE = """\
rootProject.name = 'stays' // stays: café
include ':pkg00',
        ':pkg01',
        ':pkg02'
include('pkg03', 'pkg04')
include 'pkg05', \\
        'pkg06'
project(':pkg07').projectDir = file('a')
includeBuild 'pkg08'
"""

BUILD_GRADLE_KTS = '''\
import stays.*
plugins {
    `pkg00-library`
    kotlin("pkg01") version "1" // about pkg01
}
/* stays: café /* nested } */ stays */
val pkg02 by extra("1")
extra["pkg03"] = "2"
val stays = """ \\ ${"}"} dependencies { """
dependencies {
    api(project(":pkg04")); api(libs.pkg05)
    "implementation"("g:pkg06:1") {
        exclude(group = "pkg06")
    }
}
kotlin {
    sourceSets {
        commonMain.dependencies {
            implementation(
                "g:pkg07:1",
            )
        }
    }
}
'''

SETTINGS_GRADLE_KTS = """\
rootProject.name = "stays" // stays: café
include(
    ":pkg00", // about pkg00; not a statement
    ":pkg01",
)
include(":pkg02", ":pkg03")
"""

GRADLE_PROPERTIES = """\
# stays: café \\
pkg00=-Xmx1g \\
    -Dpkg00
! stays
  pkg01 : C:\\\\
pkg02 value # about pkg02
"""

VERSION_CATALOG = """\
[versions]  # stays: café
pkg00 = "1"

[libraries]
pkg01 = { module = "g:a", version.ref = "v" }
"""

POM = """\
<?xml version="1.0"?>
<!-- stays: café -->
<project xmlns="urn:stays">
  <artifactId>stays</artifactId>
  <description><![CDATA[<modules><module>stays</module></modules>]]> &amp; &#233;</description>
  <modules><module>pkg00</module> <module>pkg01</module></modules>
  <properties>
    <pkg02.version>1</pkg02.version> <!-- about pkg02 -->
    <pkg03/>
  </properties>
  <dependencies>
    <!-- <dependency>stays</dependency> -->
    <dependency>
      <groupId>g</groupId>
      <artifactId>pkg04</artifactId>
    </dependency>
  </dependencies>
  <build>
    <plugins>
      <plugin>
        <?m2e ignore?>
        <artifactId>pkg05</artifactId>
        <dependencies><dependency><artifactId>pkg05</artifactId></dependency></dependencies>
      </plugin>
    </plugins>
  </build>
  <profiles><profile><id>stays</id><modules><module>pkg06</module></modules></profile></profiles>
</project>
"""

CSPROJ = """\
<Project Sdk="stays">
  <!-- stays: café -->
  <PropertyGroup><TargetFramework>stays</TargetFramework></PropertyGroup>
  <ItemGroup Condition="'$(stays)' > '1'">
    <PackageReference Version="1"
                      Include="pkg00" />
    <ProjectReference Include='..\\pkg01\\a.csproj'>
      <Private>pkg01</Private>
    </ProjectReference>
  </ItemGroup>
  <Choose><When Condition="stays"><ItemGroup><Compile Remove="pkg02" /></ItemGroup></When></Choose>
</Project>
"""

SAMPLES = {
    "pyproject.toml": ("python", PYPROJECT),
    "requirements.txt": ("python", REQUIREMENTS),
    "Pipfile": ("pipenv", PIPFILE),
    "package.json": ("node", PACKAGE_JSON),
    "composer.json": ("composer", COMPOSER_JSON),
    "Gemfile": ("ruby", GEMFILE),
    "Cargo.toml": ("cargo", CARGO_TOML),
    "go.mod": ("go", GO_MOD),
    "go.work": ("go", GO_WORK),
    "build.gradle": ("gradle", BUILD_GRADLE),
    "settings.gradle": ("gradle", SETTINGS_GRADLE),
    "build.gradle.kts": ("gradle", BUILD_GRADLE_KTS),
    "settings.gradle.kts": ("gradle", SETTINGS_GRADLE_KTS),
    "gradle.properties": ("gradle", GRADLE_PROPERTIES),
    "libs.versions.toml": ("gradle", VERSION_CATALOG),
    "pom.xml": ("maven", POM),
    "app.csproj": ("dotnet", CSPROJ),
}


def marks(text):
    """The numbers of the entries that a text holds."""
    return sorted({int(number) for number in re.findall(r"pkg(\d\d)", text)})
