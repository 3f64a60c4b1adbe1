"""Monorepos, browsers, build tools, and state that lies outside a probe."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import culprit_paths, needs

from benchmarks.workspace import workspace_files

TOOLS = Path(__file__).parents[3] / ".tools"


def assert_sorted_and_focused(result, path, broken, old):
    assert culprit_paths(result) == [path]
    assert (result["tests"]["broken"], result["tests"]["alreadyFailing"]) == ([broken], [old])
    assert all(probe["focused"] for probe in result["log"] if probe["purpose"] == "narrow")


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("turbo run test --filter=* --continue", marks=needs("turbo", "npm")),
        pytest.param("nx run-many -t test --all", marks=needs("nx", "npm")),
    ],
)
def test_a_focus_starts_only_its_package_and_no_cache_answers(repo, aside, monkeypatch, command):
    for name in ("TURBO_TELEMETRY_DISABLED", "TURBO_NO_UPDATE_NOTIFIER"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("NX_DAEMON", "false")
    files = workspace_files("ab", seconds=0)
    files["nx.json"] = json.dumps({"targetDefaults": {"test": {"cache": True}}, "analytics": False})
    files["packages/a/add.test.js"] += "test('red', () => assert.fail('old'));\n"
    script = {"test": f"echo run >>{aside}/b && node --test"}
    files["packages/b/package.json"] = json.dumps({"name": "b", "scripts": script})
    repo.write(files)
    subprocess.run(["npm", "install", "--offline"], cwd=repo.root, check=True, capture_output=True)
    (repo.root / "node_modules/nx").symlink_to(TOOLS / "node_modules/nx")
    repo.commit()
    repo.write({"packages/a/add.js": "module.exports = (a, b) => a - b;\n", "notes.txt": "new\n"})
    subprocess.run(command.split(), cwd=repo.root, check=False, capture_output=True)  # fills caches
    result = repo.search("--", *command.split())
    assert_sorted_and_focused(result, "packages/a/add.js", "adds", "red")
    whole = sum(not (probe["focused"] or "otherFailure" in probe) for probe in result["log"])
    assert (aside / "b").read_text().count("run") == 1 + whole


SPEC = """const { test, expect } = require('@playwright/test');
test('red', () => expect(1).toBe(2));
test('needs a retry', ({}, { retry }) => expect(retry).toBe(1));
test.describe('page', () => {
  test('adds', async ({ page }) => {
    await page.goto('/');
    expect(await page.textContent('p')).toBe('5');
  });
});
"""


@pytest.fixture
def site(repo):
    with socket.create_server(("127.0.0.1", 0)) as free:
        repo.port = free.getsockname()[1]
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    config = {
        "retries": 1,
        "workers": 1,
        "projects": [{"name": "desktop"}],
        "use": {"launchOptions": {"executablePath": shutil.which("chromium"), "args": quiet}},
        "webServer": {
            "command": f"{sys.executable} -m http.server -b 127.0.0.1 {repo.port}",
            "port": repo.port,
            "reuseExistingServer": True,
        },
    }
    (repo.root / "node_modules").mkdir()
    (repo.root / "node_modules/@playwright").symlink_to(TOOLS / "node_modules/@playwright")
    page = "<p></p><script>document.querySelector('p').textContent = 2 + 3</script>\n"
    files = {"playwright.config.js": f"module.exports = {json.dumps(config)};\n", "a.spec.js": SPEC}
    repo.commit({**files, "index.html": page, ".gitignore": "node_modules\ntest-results\n"})
    repo.write({"index.html": page.replace("+", "-"), "notes.txt": "new\n"})
    return repo


@pytest.fixture
def serve():
    servers = []

    def start(root, port=0):
        handler = partial(SimpleHTTPRequestHandler, directory=root)
        servers.append(ThreadingHTTPServer(("127.0.0.1", port), handler))
        threading.Thread(target=servers[-1].serve_forever).start()
        return servers[-1].server_port

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@needs("playwright", "chromium")
def test_playwright_has_results_a_focus_and_retries(site):
    result = site.search("--", "playwright", "test")
    broken, old = (f"[desktop] \u203a {name}" for name in ("page \u203a adds", "red"))
    assert_sorted_and_focused(result, "index.html", broken, old)
    assert result["failureCommand"] == "playwright test a.spec.js -g adds"


@needs("playwright", "chromium")
def test_playwright_never_tests_the_running_dev_server(site, serve):
    serve(site.root, site.port)
    error = site.search("--isolation", "copy", "--", "playwright", "test", exits=2)["error"]
    assert "is already used" in "".join(error["output"])
    assert f"on port {site.port}" in error["message"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists connections in /proc")
def test_a_server_that_both_sides_talked_to_is_named(repo, serve):
    url = f"http://127.0.0.1:{serve(repo.root)}/fee.txt"
    test = "from urllib.request import *\n"
    test += f"def test_fee():\n    assert urlopen({url!r}).read() == b'5'\n"
    repo.commit({"fee.txt": "5", "test_fee.py": test, ".gitignore": "__pycache__\n.*_cache\n"})
    repo.write({"fee.txt": "6"})
    message = repo.search("--", "python", "-m", "pytest", exits=2)["error"]["message"]
    assert f"(process {os.getpid()})" in message
    assert "broke no test" not in message


def test_a_hidden_runner_is_named_with_a_quicker_command(repo):
    repo.commit(
        {
            "fee.py": "FEE = 5\n",
            "test_fee.py": "from fee import *\ndef test_fee():\n    assert FEE == 5\n",
        }
    )
    repo.write({"fee.py": "FEE = 6\n"})
    done = repo.diffbisect("--", "env", "-i", sys.executable, "-B", "-m", "pytest")
    assert "This would be quicker: git diffbisect -- pytest test_fee.py" in done.stderr


@needs("cc")
@pytest.mark.parametrize("runner", [("-m", "pytest"), ("test_fee.py",)])
def test_a_library_that_nothing_rebuilds_ends_the_search_at_base(repo, runner):
    test = "import ctypes\ndef test_fee():\n    assert ctypes.CDLL('./fee.so').fee() == 5\n"
    test += "if __name__ == '__main__':\n    test_fee()\n"
    files = {"fee.c": '#include "fee.h"\nint fee(void) { return FEE; }\n', "test_fee.py": test}
    repo.commit({**files, "fee.h": "#define FEE 5\n", ".gitignore": "*.so\n__py*\n.*_cache\n"})
    repo.write({"fee.h": "#define FEE 6\n"})
    build = "cc -shared -fPIC fee.c -o fee.so"
    subprocess.run(build, shell=True, cwd=repo.root, check=True)
    done = repo.diffbisect("--", "python", *runner)
    assert done.returncode == 2
    assert done.stderr.index("add --build") < done.stderr.index("1 FAIL")
    assert "nothing rebuilt fee.h" in done.stderr
    assert "  4 " not in done.stderr.partition("  | ")[0]
    assert culprit_paths(repo.search("--build", build, "--", "python", *runner)) == ["fee.h"]


SETTINGS = """import os
SECRET_KEY, INSTALLED_APPS = "x", ["shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:",
                         "TEST": {"NAME": os.environ["KEPT"]}}}
"""
ITEMS = """from django.db import connection
from django.test import TestCase

class Items(TestCase):
    def test_twins(self):
        connection.cursor().execute("insert into item values ('a'), ('a')")
"""


def migration(sql, *earlier):
    return (
        "from django.db import migrations as m\nclass Migration(m.Migration):\n"
        f"    dependencies = {[('shop', name) for name in earlier]}\n"
        f"    operations = [m.RunSQL({sql!r})]\n"
    )


@needs("uv")
@pytest.mark.parametrize("command", ["django test --keepdb", "pytest --reuse-db shop/tests.py"])
def test_a_kept_database_is_neither_used_nor_changed(repo, aside, monkeypatch, command):
    monkeypatch.setenv("KEPT", str(aside / "kept.db"))
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "conf")
    install = f"uv venv -q && uv pip install -q --no-index -f {TOOLS}/wheels django pytest-django"
    subprocess.run(install, shell=True, cwd=repo.root, check=True)
    files = {"conf.py": SETTINGS, "shop/tests.py": ITEMS, ".gitignore": ".venv\n__py*\n.*_cache\n"}
    files |= dict.fromkeys(("shop/__init__.py", "shop/migrations/__init__.py"), "")
    repo.commit({**files, "shop/migrations/0001_a.py": migration("create table item(name text)")})
    command = [".venv/bin/python", "-m", *command.split()]
    subprocess.run(command, cwd=repo.root, check=True, capture_output=True)
    kept, path = (aside / "kept.db").read_bytes(), "shop/migrations/0002_b.py"
    repo.write({path: migration("create unique index one on item(name)", "0001_a"), "a.txt": "a"})
    assert culprit_paths(repo.search("--", *command)) == [path]
    assert [file.read_bytes() for file in aside.iterdir()] == [kept]


@needs("cargo", "cargo-nextest")
@pytest.mark.parametrize("options", [(), ("-E", "all()", "--fail-fast", "--retries", "1")])
def test_nextest_has_results_and_a_focus(repo, aside, options):
    tests = (
        "#[test]\nfn adds() { assert_eq!(shop::add(2, 3), 5); }\n#[test]\nfn red() { panic!(); }\n"
    )
    counted = f'std::fs::create_dir(format!("{aside}/{{}}", std::process::id())).unwrap();'
    tests += f"#[test]\nfn other() {{ {counted} }}\n"
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    code = "pub fn add(a: i32, b: i32) -> i32 { a + b }\n"
    files = {"Cargo.toml": manifest, "tests/all.rs": tests, ".gitignore": "target\nCargo.lock\n"}
    repo.commit({**files, "src/lib.rs": code})
    repo.write({"src/lib.rs": code.replace("+", "-"), "notes.txt": "new\n"})
    result = repo.search("--", "cargo", "nextest", "run", "--offline", *options)
    assert_sorted_and_focused(result, "src/lib.rs", "adds", "red")
    assert len(list(aside.iterdir())) <= sum(not probe["focused"] for probe in result["log"])


@needs("gradle")
def test_gradle_has_results_and_a_focus(repo, aside):
    build = """plugins { id 'java' }
dependencies {
    testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar')
}
test { failFast = true }
"""
    tests = f"""import org.junit.*;
public class ShopTest {{
    @Test public void adds() {{ Assert.assertEquals(5, Shop.add(2, 3)); }}
    @Test public void other() throws Exception {{
        java.io.File.createTempFile("run", "", new java.io.File("{aside}"));
    }}
}}
"""
    code, path = (
        "class Shop { static int add(int a, int b) { return a + b; } }\n",
        "src/main/java/Shop.java",
    )
    files = {"build.gradle": build, "settings.gradle": "", ".gitignore": "build\n.gradle\n"}
    repo.commit({**files, "src/test/java/ShopTest.java": tests, path: code})
    repo.write({path: code.replace("+", "-")})
    result = repo.search("--no-trace", "--", "gradle", "--offline", "--build-cache", "test")
    assert (culprit_paths(result), result["tests"]["broken"]) == ([path], ["ShopTest.adds"])
    assert 1 <= len(list(aside.iterdir())) <= 2
