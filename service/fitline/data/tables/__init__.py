"""Named columns, from files or from memory, as the rows of a fit."""
