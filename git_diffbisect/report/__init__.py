"""One result value, rendered as text, JSON, HTML, a patch or a stash, and applied by `revert`."""
