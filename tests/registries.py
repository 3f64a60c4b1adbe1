"""The same few packages for each package manager, in a registry on loopback or in a folder."""

import base64
import hashlib
import io
import json
import subprocess
import tarfile
import threading
import zipfile
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# Each version with what it needs. "" allows any 1.x.
PUBLISHED = {
    "top": {"1.0.0": {"inner": ""}, "1.1.0": {"inner": ""}},
    "inner": {"1.0.0": {}, "1.1.0": {}, "1.2.0": {}},
    "strict": {"1.0.0": {"pinned": "1.0.0"}, "1.1.0": {"pinned": "1.1.0"}},
    "pinned": {"1.0.0": {}, "1.1.0": {}, "1.2.0": {}},
}
NAMES = sorted(PUBLISHED)
RELEASES = [(name, *release) for name in PUBLISHED for release in PUBLISHED[name].items()]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@contextmanager
def served(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def tarball(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def source(version, name, comment):
    """Two edits lie between any two versions. Only the second is seen from outside."""
    return f"{comment} release {version}\n\n{comment} of {name}\n\n"


def publish_npm(folder, url):
    for name, versions in PUBLISHED.items():
        listing = {}
        for version, needs in versions.items():
            wishes = {need: exact or "^1.0.0" for need, exact in needs.items()}
            manifest = {"name": name, "version": version, "dependencies": wishes}
            code = source(version, name, "//") + f"exports.{name} = '{version}';\n"
            code += "".join(f"Object.assign(exports, require('{need}'));\n" for need in needs)
            data = tarball({"package/package.json": json.dumps(manifest), "package/index.js": code})
            put(folder / f"files/{name}-{version}.tgz", data)
            digest = base64.b64encode(hashlib.sha512(data).digest()).decode()
            dist = {"tarball": f"{url}/files/{name}-{version}.tgz", "integrity": f"sha512-{digest}"}
            listing[version] = manifest | {"dist": dist}
        times = dict.fromkeys(versions, "2020-01-01T00:00:00Z")
        about = {"name": name, "dist-tags": {"latest": version}, "time": times}
        put(folder / name, json.dumps(about | {"versions": listing}))
    return {
        "npm_config_registry": url,
        "pnpm_config_registry": url,
        "npm_config_update_notifier": "false",
        "pnpm_config_update_notifier": "false",
        "npm_config_audit": "false",
        "YARN_NPM_REGISTRY_SERVER": url,
        "YARN_UNSAFE_HTTP_WHITELIST": "127.0.0.1",
        "YARN_ENABLE_TELEMETRY": "0",
        "XDG_CACHE_HOME": str(Path.home() / ".cache"),  # as root, Yarn 1 ignores HOME
        "YARN_ENABLE_IMMUTABLE_INSTALLS": "false",
    }


def publish_wheels(folder, url):
    for name, version, needs in RELEASES:
        info = f"{name}-{version}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        metadata += "".join(f"Requires-Dist: {n}{v and '=='}{v}\n" for n, v in needs.items())
        files = {
            f"{name}/__init__.py": source(version, name, "#") + f"VERSION = '{version}'\n",
            f"{info}/METADATA": metadata,
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/RECORD": "",
        }
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in files)
        put(folder / f"{name}/{name}-{version}-py3-none-any.whl", zipped(files))
    return {
        "UV_DEFAULT_INDEX": url,
        "UV_PYTHON_DOWNLOADS": "never",
        "PIP_INDEX_URL": url,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "POETRY_KEYRING_ENABLED": "false",
    }


def publish_crates(folder, url):
    put(folder / "config.json", json.dumps({"dl": url + "/{crate}-{version}.crate"}))
    rows = dict.fromkeys(PUBLISHED, "")
    for name, version, needs in RELEASES:
        wishes = {need: f"={exact}" if exact else "1" for need, exact in needs.items()}
        manifest = f'[package]\nname="{name}"\nversion="{version}"\nedition="2021"\n'
        manifest += "[dependencies]\n" + "".join(f'{n}="{v}"\n' for n, v in wishes.items())
        code = f'pub const VERSION: &str = "{version}";' + "".join(f"pub use {n};" for n in needs)
        root = f"{name}-{version}"
        data = tarball({f"{root}/Cargo.toml": manifest, f"{root}/src/lib.rs": code})
        put(folder / f"{root}.crate", data)
        plain = {"features": [], "optional": False, "default_features": True}
        deps = [{"name": need, "req": wish} | plain for need, wish in wishes.items()]
        row = {"name": name, "vers": version, "deps": deps, "features": {}}
        rows[name] += json.dumps(row | {"cksum": hashlib.sha256(data).hexdigest()}) + "\n"
    for name, text in rows.items():
        put(folder / ("3/t" if name == "top" else f"{name[:2]}/{name[2:4]}") / name, text)
    return {"CARGO_HOME": str(folder / "home")}


def publish_modules(folder, url):
    for name, version, needs in RELEASES:
        module = f"example.test/{name}"
        manifest = f"module {module}\ngo 1.19\n"
        manifest += "".join(f"require example.test/{n} v{v or '1.0.0'}\n" for n, v in needs.items())
        code = f"package {name}\n" + "".join(f'import "example.test/{n}"\n' for n in needs)
        code += f'const V = "{version}"\n' + "".join(f"const Need = {n}.V\n" for n in needs)
        root, at = f"{module}@v{version}", f"{module}/@v/v{version}"
        put(folder / f"{at}.zip", zipped({f"{root}/go.mod": manifest, f"{root}/a.go": code}))
        put(folder / f"{at}.mod", manifest)
        put(folder / f"{at}.info", json.dumps({"Version": f"v{version}"}))
    return {"GOPROXY": folder.as_uri(), "GOSUMDB": "off", "GOFLAGS": "-modcacherw"}


def publish_gems(folder, url):
    script = "require 'rubygems/package'; require 'zlib'; all = []\n"
    for name, version, needs in RELEASES:
        wishes = "".join(f"s.add_dependency '{n}', '{v or '~> 1.0'}';" for n, v in needs.items())
        script += f"""
            File.write('lib/{name}.rb', "{name.upper()} = '{version}'")
            spec = Gem::Specification.new('{name}', '{version}') do |s|
              s.summary = s.author = 'Test'; s.files = ['lib/{name}.rb']; {wishes}
            end
            Gem::Package.build(spec, true, false, "gems/#{{spec.file_name}}")
            File.binwrite("quick/Marshal.4.8/#{{spec.spec_name}}.rz",
                          Zlib.deflate(Marshal.dump(spec)))
            all << [spec.name, spec.version, 'ruby']"""
    script += """
        File.binwrite('specs.4.8.gz', Zlib.gzip(Marshal.dump(all)))
        File.binwrite('prerelease_specs.4.8.gz', Zlib.gzip(Marshal.dump([])))"""
    for name in ("lib", "gems", "quick/Marshal.4.8"):
        (folder / name).mkdir(parents=True)
    subprocess.run(["ruby", "-e", script], cwd=folder, check=True, capture_output=True)
    return {"GEM_HOME": str(folder / "home")}


def package_json(versions, url):
    manifest = {"name": "app", "version": "1.0.0", "dependencies": versions}
    return {"package.json": json.dumps(manifest, indent=2) + "\n"}


def workspaces(versions, url):
    return {
        "package.json": '{"name": "root", "workspaces": ["app"]}\n',
        "pnpm-workspace.yaml": "packages: [app]\n",
        "app/package.json": package_json(versions, url)["package.json"],
    }


def catalog(versions, url):
    entries = "".join(f"  {name}: {version}\n" for name, version in versions.items())
    listed = {"pnpm-workspace.yaml": f"packages: [app]\ncatalog:\n{entries}"}
    return workspaces(dict.fromkeys(versions, "catalog:"), url) | listed


def yarn_1_project(versions, url):
    settings = f'registry "{url}"\ndisable-self-update-check true\n'
    return package_json(versions, url) | {".yarnrc": settings}


def pins(versions):
    return [f"{name}=={version}" for name, version in versions.items()]


def pyproject(versions, url):
    text = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'
    return {"pyproject.toml": f"{text}dependencies = {json.dumps(pins(versions))}\n"}


def poetry_project(versions, url):
    text = "[tool.poetry]\npackage-mode = false\n"
    text += f'[[tool.poetry.source]]\nname = "local"\nurl = "{url}"\n'
    text += '[tool.poetry.dependencies]\npython = "^3.11"\n'
    return {"pyproject.toml": text + "".join(f'{n} = "{v}"\n' for n, v in versions.items())}


def requirements(versions, url):
    """As pip-compile writes it, with the transitive packages."""
    return {"requirements.txt": "\n".join(pins(dict.fromkeys(NAMES, versions["top"]))) + "\n"}


def cargo_toml(versions, url):
    text = '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\n'
    mirror = f'[source.crates-io]\nreplace-with="it"\n[source.it]\nregistry="sparse+{url}/"\n'
    return {
        "Cargo.toml": text + "".join(f'{n} = "={v}"\n' for n, v in versions.items()),
        ".cargo/config.toml": mirror,
    }


def go_mod(versions, url):
    lines = "".join(f"\texample.test/{name} v{versions['top']}\n" for name in NAMES)
    return {"go.mod": f"module app\n\ngo 1.19\n\nrequire (\n{lines})\n"}


def gemfile(versions, url):
    return {
        "Gemfile": f"source '{url}'\n" + "".join(f"gem '{n}', '{v}'\n" for n, v in versions.items())
    }


@dataclass(frozen=True)
class Tool:
    program: str  # `yarn-1` is put on PATH as `yarn`
    publish: Callable
    manifest: Callable
    lock: str
    install: str  # fails if the lockfile does not fit the manifest
    show: str  # prints NAME=VERSION for each package
    files: dict = field(default_factory=dict)


JS = """const all = {...require('top'), ...require('strict')};
for (const name in all) console.log(`${name}=${all[name]}`);\n"""
PYTHON = f"for name in {NAMES}: print(name + '=' + __import__(name).VERSION)\n"
RUST = """fn main() { println!("top={} inner={} strict={} pinned={}",
    top::VERSION, top::inner::VERSION, strict::VERSION, strict::pinned::VERSION); }\n"""
GO = """package main\nimport ("fmt"; "example.test/strict"; "example.test/top")
func main() { fmt.Println("top="+top.V, "inner="+top.Need,
    "strict="+strict.V, "pinned="+strict.Need) }
"""
RUBY = f"{NAMES}.each {{ |n| require n; puts n + '=' + Object.const_get(n.upcase) }}\n"

NPM = "npm install --package-lock-only", "npm ci"
PNPM = "pnpm install --lockfile-only", "pnpm install --frozen-lockfile"
BUN = "bun install --lockfile-only", "bun install --frozen-lockfile"
YARN = (
    "touch yarn.lock; yarn install && yarn set resolution 'inner@npm:^1.0.0' npm:$VERSION",
    "yarn install --immutable",
)
YARN_1 = (
    r"""printf 'inner@^1.0.0:\n  version "%s"\n  resolved "%s/files/inner-%s.tgz"\n' \
        $VERSION $npm_config_registry $VERSION >yarn.lock; yarn install""",
    "yarn install --frozen-lockfile",
)
IN_ROOT = "node show.js", {"show.js": JS}
IN_WORKSPACE = "node app/show.js", {"app/show.js": JS}
SHOW_PY = {"show.py": PYTHON}
PIP = "python -m venv .venv && .venv/bin/python -m pip install -r requirements.txt"

TOOLS = {
    "npm": Tool("npm", publish_npm, package_json, *NPM, *IN_ROOT),
    "npm-format-1": Tool(
        "npm", publish_npm, package_json, f"{NPM[0]} --lockfile-version=1", NPM[1], *IN_ROOT
    ),
    "npm-workspaces": Tool("npm", publish_npm, workspaces, *NPM, *IN_WORKSPACE),
    "pnpm": Tool("pnpm", publish_npm, workspaces, *PNPM, *IN_WORKSPACE),
    "yarn": Tool("yarn", publish_npm, package_json, *YARN, "yarn node show.js", {"show.js": JS}),
    "pnpm-12": Tool("pnpm-12", publish_npm, catalog, *PNPM, *IN_WORKSPACE),
    "yarn-1": Tool("yarn-1", publish_npm, yarn_1_project, *YARN_1, *IN_ROOT),
    "bun": Tool("bun", publish_npm, workspaces, *BUN, *IN_WORKSPACE),
    "uv": Tool(
        "uv",
        publish_wheels,
        pyproject,
        "uv lock",
        "uv sync --locked",
        "uv run python show.py",
        SHOW_PY,
    ),
    "pip": Tool(
        "python", publish_wheels, requirements, ":", PIP, ".venv/bin/python show.py", SHOW_PY
    ),
    "poetry": Tool(
        "poetry",
        publish_wheels,
        poetry_project,
        "poetry lock",
        "poetry install",
        "poetry run python show.py",
        SHOW_PY,
    ),
    "cargo": Tool(
        "cargo",
        publish_crates,
        cargo_toml,
        "cargo fetch",
        "cargo fetch --locked",
        "cargo run -q",
        {"src/main.rs": RUST},
    ),
    "go": Tool(
        "go",
        publish_modules,
        go_mod,
        "go mod tidy",
        "go build -o /dev/null",
        "go run .",
        {"main.go": GO},
    ),
    "bundler": Tool(
        "bundle",
        publish_gems,
        gemfile,
        "bundle lock",
        "BUNDLE_FROZEN=true bundle install",
        "bundle exec ruby show.rb",
        {"show.rb": RUBY},
    ),
}
