"""Lay a candidate in a worktree, run the command on a backend, judge the outcome, journal it."""
