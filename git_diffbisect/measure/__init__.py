"""Judge a candidate by a number, such as its time, so that the search can find what made it worse.

`Measuring` wraps the one search. It answers each of its probes from as many runs as it takes.
Like that search, it is a pure generator, and knows nothing of processes or clocks.
"""
