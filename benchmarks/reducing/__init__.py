"""How many runs `reduce` takes, and how small its payloads are beside Shrink Ray's."""
