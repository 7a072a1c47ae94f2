import unittest

from logic import mentions


class Mentions(unittest.TestCase):
    def test_letter_case_does_not_matter(self):
        self.assertTrue(mentions("Delete account", "delete"))
        self.assertFalse(mentions("Save", "delete"))
