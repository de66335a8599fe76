"""Numerics on float arrays. Nothing here knows of HTTP, options or data frames."""
