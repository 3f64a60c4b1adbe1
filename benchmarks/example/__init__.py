"""The project that the README and docs/search.md search: an invoicing library of our own."""
