"""Put the parts together for one diff: changes, hints, search, probes and report."""
