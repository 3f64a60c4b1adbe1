"""Formats that the test runners of many languages write: JUnit XML and TAP."""
