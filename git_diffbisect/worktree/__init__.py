"""Worktrees in which a command tests the candidate, and can harm nothing of the user's."""
