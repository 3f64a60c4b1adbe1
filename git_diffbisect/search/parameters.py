"""Every number that steers the search. None of them can make an answer wrong.

`python -m benchmarks.recorded fit` tries other values on recorded searches.
"""

from dataclasses import dataclass

# How likely a probe is to pass, where the model has no figure. They order the probes run ahead.
NEARLY_NEVER, UNLIKELY, EVEN, LIKELY, NEARLY_SURE = 0.05, 0.15, 0.5, 0.85, 0.95

# Limits on work.
MOST_FOLLOWED = 200  # tests that are searched for; the whole command checks the others in the end
MOST_ORDERS = 4  # that full is tried in, where the runner shuffles
MOST_EXPLANATIONS = 12  # that the model keeps; the others are too unlikely to change a choice
MOST_GUESSES = 99  # when the probes that are left are counted
BRANCHES_PER_PROBE = 4  # when looking ahead; branches often meet in the same probe, or end
NARROW_ADDITIONS = 100  # to make one choice parse; after these, whole files are added
SPARE_PROBES = 3  # beyond those that halve the choices, for a search that may have no answer
FRUITLESS_RUNS = 12  # in a row and all alike, before probes are judged less strictly
RELAPSES = 2  # that each test must show, where several causes could be one flaky test
WEIGHT_LEVELS = 2  # for each doubling of weight; the model rounds to these
RAREST_RATE = 0.1  # of a flaky failure that is still looked for


@dataclass(frozen=True)
class Parameters:
    # The power to which a hint's weights are raised. With 0, all regions are alike.
    trust: float = 1.0
    # The share of that power which counts when regions are weighed as each other's needs.
    trust_for_needs: float = 0.25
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
    # The chance of an error that no hazard accounts for.
    unexplained: float = 0.01
    # How strongly a choice that did not build counts against trying its regions early.
    error_penalty: float = 3.0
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
    # The model stops when its best probe promises fewer bits than this, divided by the suspects.
    least_gain: float = 1.0
    # A choice that could prove nothing is probed only if it has this chance to be enough.
    least_chance: float = 0.1
    # In halves of a group's suspicion: the least and the most that one probe takes of it.
    least_part: float = 0.25
    widest_part: float = 1.5
    # A search gives up after this many unclear probes in a row, and the search for a witness,
    # without which the answer stands, sooner still.
    unclear_probes: int = 32
    unclear_probes_if_fast: int = 4
    unclear_witnesses: int = 2
    # It also gives up after this many probes that never got below this share of the suspects.
    idle_probes: int = 24
    progress: float = 0.9
    # After this many searches that found no cure for a new test, later ones get no probe.
    fruitless_searches: int = 2
    # Probes are shared among up to this many broken tests, with these odds of a second culprit for
    # one of them. That ends when each has a guess this sure, when a probe promises fewer bits than
    # this, or after this many errors.
    shared_tests: int = 12
    another_shared_culprit: float = 0.15**3
    sure: float = 0.6
    least_shared_gain: float = 0.5
    shared_errors: int = 2
    # No probe is shared if the hunks have no more pieces than this share of their own number.
    few_pieces: float = 0.5
    # A cure of more regions than this yields to a single region that also cures.
    small_cure: int = 2
    # A guilty commit of no more hunks than this has each of them tried alone.
    few_hunks: int = 6
    # A revert of more hunks than this is entangled, and gets no witness. After this many probes,
    # it is taken as it is: it is neither opened nor trimmed, and no further test is taken up.
    many_hunks: int = 12
    rewrite_probes: int = 48
    # A culprit is opened into its pieces if it has more lines than this.
    large: int = 12
    # Suspects are opened at once if their pieces have at most this share of their lines, as after
    # a move or a reformat. Pieces are given up after this many unclear probes in a row, or after
    # this many in an entangled revert.
    pure: float = 0.25
    unclear_among_pieces: int = 2
    unclear_if_entangled: int = 4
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
