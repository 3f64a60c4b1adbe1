"""A private place where a candidate runs as it would in the user's checkout."""
