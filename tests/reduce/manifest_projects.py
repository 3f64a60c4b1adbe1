"""A failing project of every kind. Its failure needs `needed`, and nothing called `spare`."""

POM = """\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>test.example</groupId>
  <artifactId>{name}</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
{body}</project>
"""

MAVEN = {
    "pom.xml": POM.format(
        name="top",
        body="""\
  <!-- a comment -->
  <modules>
    <module>spare</module>
    <module>needed</module>
  </modules>
  <properties>
    <spare.version>1</spare.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>test.example</groupId>
      <artifactId>spare-library</artifactId>
      <version>${spare.version}</version>
    </dependency>
  </dependencies>
""",
    ),
    "needed/pom.xml": POM.format(name="needed", body=""),
    "spare/pom.xml": POM.format(name="spare", body=""),
}


def crate(name):
    return {
        f"{name}/Cargo.toml": f'[package]\nname = "{name}"\nversion = "0.1.0"\n',
        f"{name}/src/lib.rs": "",
    }


CARGO = {
    "Cargo.toml": """\
# a comment
[package]
name = "top"
version = "0.1.0"

[workspace]
members = ["spare_member"]

[dependencies]
spare = { path = "spare", optional = true }
needed = { path = "needed" }

[features]
spare_feature = ["dep:spare"]
""",
    "src/lib.rs": "",
    **crate("needed"),
    **crate("spare"),
    **crate("spare_member"),
}

GO = {
    "go.mod": """\
// a comment
module example.test/top

go 1.19

require (
\texample.test/needed v1.0.0
\texample.test/spare v1.0.0 // indirect
)

replace example.test/needed => ./needed

replace example.test/spare => ./spare

exclude example.test/spare v0.9.0

retract v0.0.1 // spare
""",
    "needed/go.mod": "module example.test/needed\n",
    "spare/go.mod": "module example.test/spare\n",
}

GO_WORKSPACE = {
    "go.work": "// a comment\ngo 1.19\n\nuse (\n\t./spare\n\t./needed\n)\n",
    "needed/go.mod": "module example.test/needed\n",
    "spare/go.mod": "module example.test/spare\n",
}


def gem(name):
    details = "spec.summary = 'A gem'; spec.authors = ['Test']"
    code = f"Gem::Specification.new('{name}', '1') {{ |spec| {details} }}\n"
    return {f"{name}/{name}.gemspec": code}


RUBY = {
    "Gemfile": """\
# a comment
gem "spare", path: "spare"

group :test do
  gem "needed", path: "needed"
  gem "spare_tool", path: "spare_tool" if RUBY_VERSION > "2"
end
""",
    **gem("needed"),
    **gem("spare"),
    **gem("spare_tool"),
}
