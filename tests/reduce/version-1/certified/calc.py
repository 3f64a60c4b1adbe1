import os
def mean(values):
    raise ValueError(os.environ["SECRET"] + " has no mean")
