"""Runs unittest cases, and writes a JUnit report."""

import unittest
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree


class Precedence(unittest.TestCase):
    def setUp(self):
        from versions import compare

        self.compare = compare

    def assert_rising(self, *versions):
        for lower, higher in pairwise(versions):
            both_ways = self.compare(lower, higher), self.compare(higher, lower)
            self.assertEqual(both_ways, (-1, 1), f"{lower} comes before {higher}")

    def test_plain_versions(self):
        self.assert_rising("0.9.9", "1.2.9", "1.10.0", "2.0.0")
        self.assertEqual(self.compare("1.2.3", "1.2.3"), 0)

    def test_malformed_version(self):
        self.assertRaises(ValueError, self.compare, "1.2", "1.2.0")

    def test_pre_release_before_release(self):
        self.assert_rising("0.9.0", "1.0.0-alpha", "1.0.0")

    def test_numbers_before_words(self):
        self.assert_rising("1.0.0-rc.2", "1.0.0-rc.11", "1.0.0-rc.1a", "1.0.0-rc.x-y")

    def test_shorter_list_first(self):
        self.assert_rising("1.0.0-alpha", "1.0.0-alpha.1", "1.0.0-beta")

    def test_build_metadata(self):
        self.assertEqual(self.compare("1.0.0+build-7", "1.0.0"), 0)


suite = ElementTree.Element("testsuite", name="versions")
for name in unittest.defaultTestLoader.getTestCaseNames(Precedence):
    result = Precedence(name).run()
    case = ElementTree.SubElement(suite, "testcase", classname="Precedence", name=name)
    for _, trace in result.failures + result.errors:
        ElementTree.SubElement(case, "failure").text = trace
ElementTree.ElementTree(suite).write("/logs/verifier/junit.xml")
Path("/logs/verifier/reward.txt").write_text(str(int(suite.find("*/failure") is None)))
