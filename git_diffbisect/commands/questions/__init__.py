"""What can be asked of a diff. Each question is one value, with its search and its words."""
