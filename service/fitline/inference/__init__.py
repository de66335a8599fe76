"""What can be said of a solution: its covariance, and diagnostics of its residuals."""
