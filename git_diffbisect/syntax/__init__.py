"""What tree-sitter can tell of a source file: its functions, names, imports and errors."""
