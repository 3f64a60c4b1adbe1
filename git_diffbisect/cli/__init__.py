"""Parse, call one function, print. Modules here import the rest lazily, so that -h is quick."""
