"""Read a command's output, in the ways that all ecosystems share."""
