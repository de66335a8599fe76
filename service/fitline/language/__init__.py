"""The language of formulas and weights. Nothing in it is ever run as Python."""
