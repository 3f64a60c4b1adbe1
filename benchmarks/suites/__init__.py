"""`git diffbisect`, scored on the whole suites of real projects. README.md gives the method."""
