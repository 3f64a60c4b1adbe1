"""The search of `run` with a person as the oracle, one command at a time."""
