"""Find the items of a manifest's text, and cut them out of it.

Nothing is ever serialised again, so the rest of a file stays as its author wrote it.
"""
