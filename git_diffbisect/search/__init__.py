"""Given the outcomes so far: the next candidate to probe, or the result.

Nothing here knows of git, files, processes or clocks. A search is a generator that yields
probes and is sent their outcomes, so the same outcomes always lead to the same probes. Resuming,
the manual search and looking ahead for --jobs are all replays of that generator.
"""
