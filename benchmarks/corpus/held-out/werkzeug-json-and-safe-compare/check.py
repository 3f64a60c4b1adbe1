import unittest

from werkzeug import security
from werkzeug.wrappers import Request


class Helpers(unittest.TestCase):
    def test_form_has_no_json(self):
        request = Request.from_values(method="POST", data={"name": "value"})
        self.assertIsNone(request.get_json())

    def test_query(self):
        self.assertEqual(Request.from_values("/?page=2").args["page"], "2")

    def test_string_comparison(self):
        self.assertTrue(security.safe_str_cmp("same", "same"))


unittest.main()
