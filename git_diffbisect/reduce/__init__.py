"""Shrink a failing project to a small reproduction, with the probes and journal of `run`."""
