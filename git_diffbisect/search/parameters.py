"""Every number that steers the search. None of them can make an answer wrong.

`python -m benchmarks.recorded fit` tries other values on recorded searches.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Parameters:
    # The power to which a hint's weights are raised. With 0, all regions are alike.
    trust: float = 1.0
    # The odds that one more region is a culprit, beside those that explain the probes so far.
    another_culprit: float = 0.15
    # The odds that an error which was seen before has another reason this time.
    another_need: float = 0.2
    # The share of an error's blame that its narrowest guess gets. Each wider guess gets this
    # share of what is left.
    first_guess: float = 0.5
    # The chance that a probe which failed as before had an error too, hidden behind that failure.
    hidden_error: float = 0.2
    # How often a probe does not build: if it parts linked regions, if it parts associated ones,
    # and for each doubling of its distance from the probes that did build.
    link_hazard: float = 0.2
    associate_hazard: float = 0.05
    distance_hazard: float = 0.02
    # In a given diff, each of those hazards may be this many times greater or smaller.
    spread: float = 4.0
    # What is left of a region's weight when a probe without it, or anything related to it,
    # changed the failure but did not cure it.
    untouched: float = 0.4
    # The same when the revert so far broke a test, and the region is not related to that revert.
    unrelated: float = 0.01
    # What it is worth, in bits about the culprit: to learn a bit about what the culprit needs,
    # to halve the best answer, and to pass with nothing but the likeliest culprits reverted.
    support_worth: float = 0.3
    shrinking_worth: float = 0.3
    answer_worth: float = 0.7
    # A proof is skipped if its chance of getting past a build error already seen is below this.
    retry_chance: float = 0.1
    # The model stops when its best probe promises fewer bits than this, divided by the suspects.
    least_gain: float = 1.0
    # An answer of no more hunks than this gets all its proofs, even those that may not build.
    few_hunks: int = 6
    # A revert of more hunks than this gets no witness, and is given up if it does not come apart.
    many_hunks: int = 12
    # A culprit is opened into its pieces if it has more lines than this.
    large: int = 12
    # Suspects are opened at once if their pieces have at most this share of their lines, as after
    # a move or a reformat. Pieces are given up after this many unclear probes in a row.
    pure: float = 0.25
    unclear_among_pieces: int = 2
    # The suspects that are opened hold this share of the suspicion, unless they are too many.
    opened_share: float = 0.9
    most_opened: int = 24
    # Commits are probed if this many wrote the suspects, but only after any hunk that has this
    # chance to be the answer. That ends when one holds this share of the suspicion that is left,
    # or when this many did not build.
    fewest_commits: int = 8
    worth_a_try: float = 0.25
    guilty_share: float = 0.7
    unclear_commits: int = 4
    # What is left of a region's weight when the guilty commit did not write it.
    other_commit: float = 0.0001
