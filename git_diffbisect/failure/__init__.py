"""Read a failing command's output, and tell one failure from another. Pure text work."""
