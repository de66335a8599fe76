"""One file per way of finding the coefficients."""
