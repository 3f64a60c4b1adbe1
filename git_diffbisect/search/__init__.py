"""Given the outcomes so far: the next candidate to probe, or the result.

Nothing here knows of git, files, processes or clocks. A search is a generator that yields
probes and is sent their outcomes, so the same outcomes always lead to the same probes. Resuming,
the manual search and looking ahead for --jobs are all replays of that generator.

Read it from the outside in. Each step calls the next:

    ladder.py         starts the search again when evidence speaks against a short cut
    investigation.py  runs full, and in the end confirms the revert with the whole command
    sorting.py        decides which failing tests to follow
    cure.py           finds a revert for one followed test at a time, and then among its pieces
    explanation.py    drops the hunks that are not needed, and finds each cause's witness
    shrinking.py      is the loop that both use: probe the best choice, until none is worth a run
    choice.py         lists choices of regions, and picks the one that teaches most
    belief.py         says how likely a choice is to build, and to be enough

Every probe passes through ledger.py, and every number that steers is in parameters.py.
"""
