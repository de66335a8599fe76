"""Files as columns of cells: one module per format, and one source of rows over them all."""
