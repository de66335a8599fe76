"""The path from a source of rows to an answer: summarise, solve, infer, predict."""
