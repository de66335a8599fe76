"""From a solution to what callers get: the answer, its warnings, the model and predictions."""
