"""Find the hunks of a diff that break a test.

Every module in this package is internal. The public interface is the command line, its exit
codes and its JSON.
"""

__version__ = "0.1.0"
