"""Tables as columns of cells: one reader for each format."""
