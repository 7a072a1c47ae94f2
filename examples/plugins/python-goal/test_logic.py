import unittest

from logic import first_line


class FirstLine(unittest.TestCase):
    def test_blank_lines_do_not_count(self):
        self.assertEqual(first_line("\n  \n Hello\nworld"), "Hello")
