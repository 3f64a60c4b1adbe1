"""Ruby builds nothing, so it needs no help to run the candidate."""

from git_diffbisect.ecosystems.environment import Environment

ENVIRONMENTS = (Environment(stores=(".bundle", ".gem", "share/gem")),)
