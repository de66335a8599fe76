"""From what people send to rows of numbers: bytes to columns, and columns to terms."""
