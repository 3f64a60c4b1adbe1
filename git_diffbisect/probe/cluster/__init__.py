"""Run probes on Dask workers, which share no file system with the user."""
