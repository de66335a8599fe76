"""The terms of a model: learned from the data, saved with it, and evaluated on new rows."""
