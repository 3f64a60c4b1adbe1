"""What the history says: who wrote a line, and which decisions were recorded about a path."""
