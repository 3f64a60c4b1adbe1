import io
import unittest

from pyflakes.api import check
from pyflakes.reporter import Reporter


def messages(source):
    out = io.StringIO()
    check(source, "example.py", Reporter(out, out))
    return out.getvalue().splitlines()


class Imports(unittest.TestCase):
    def test_unused(self):
        self.assertEqual(len(messages("import os\n")), 1)

    def test_used_in_a_type_comment(self):
        self.assertEqual(messages("from typing import List\nx = []  # type: List[int]\n"), [])


unittest.main()
