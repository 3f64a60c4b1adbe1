"""A small shop whose test broke somewhere in a day's uncommitted work."""

import os
import shlex
import sys
import tempfile
from pathlib import Path

from git_diffbisect.git import Repository, git, unlocated_environment

COMMAND = (sys.executable, "-m", "unittest")
SHOWN_COMMAND = shlex.join(("python", *COMMAND[1:]))

_COMMITTED = {
    ".gitignore": "__pycache__/\n",
    "README.md": "# Shop\n\nPrices a basket.\n",
    "money.py": """\
def cents(amount):
    return round(amount * 100)


def show(total):
    return "$%d.%02d" % divmod(total, 100)
""",
    "shipping.py": """\
FREE_FROM = 5000


def shipping(subtotal):
    if subtotal >= FREE_FROM:
        return 0
    return 495
""",
    "basket.py": """\
from money import cents, show
from shipping import shipping


def subtotal(items):
    total = 0
    for price, count in items:
        total += cents(price) * count
    return total


def receipt(items):
    goods = subtotal(items)
    return show(goods + shipping(goods))
""",
    "test_basket.py": """\
import unittest

from basket import receipt


class Receipt(unittest.TestCase):
    def test_two_books(self):
        self.assertEqual(receipt([(25.00, 2)]), "$50.00")
""",
}

# A rename through two files, some tidying, a new feature, and one slip.
_EDITS = (
    ("README.md", "Prices a basket.", "Prices a basket, with express shipping if asked."),
    ("money.py", "def cents(", "def to_cents("),
    ("money.py", '"$%d.%02d" % divmod(total, 100)', 'f"${total / 100:.2f}"'),
    ("shipping.py", "FREE_FROM = 5000\n", "FREE_FROM = 5000\nEXPRESS = 1200\n"),
    (
        "shipping.py",
        "def shipping(",
        "def express(subtotal):\n    return EXPRESS\n\n\ndef shipping(",
    ),
    ("shipping.py", "subtotal >= FREE_FROM", "subtotal > FREE_FROM"),
    ("basket.py", "import cents, show", "import show, to_cents"),
    ("basket.py", "def subtotal(items):\n", 'def subtotal(items):\n    """In cents."""\n'),
    ("basket.py", "+= cents(", "+= to_cents("),
)


def enter_shop() -> Path:
    """Build the shop in a temporary folder, and move this process into it."""
    shop = build_shop(Path(tempfile.mkdtemp(prefix="diffbisect-demo-")).resolve() / "shop")
    # The user's own settings describe the user's own project.
    environment = unlocated_environment() | {"GIT_CONFIG_GLOBAL": os.devnull}
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(shop.root)
    return shop.root


def build_shop(root: Path) -> Repository:
    root.mkdir()
    git("init", "--quiet", "--template=", cwd=root)
    shop = Repository(root, root / ".git", root / ".git", root / ".git" / "index")
    for name, text in _COMMITTED.items():
        (root / name).write_text(text)
    shop.run("add", "--all", "--force")
    shop.run("update-ref", "HEAD", shop.commit(shop.text("write-tree"), message="Price a basket"))
    for name, old, new in _EDITS:
        (root / name).write_text((root / name).read_text().replace(old, new))
    return shop
