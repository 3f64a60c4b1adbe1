"""The man page and the completion scripts, made from the definitions of the commands."""
