"""Where and for how long work runs: threads, Dask, the limits, the budget and the stop flag."""
