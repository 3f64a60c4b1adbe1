"""What the history says about a hunk or a path.

It answers two questions, which share only `commits`, the reader of commit messages.

Which commits are behind this hunk? Start at `blame`. `replay` does its work for a range.
Which decisions were recorded about this path? Start at `records.survey`.
"""
