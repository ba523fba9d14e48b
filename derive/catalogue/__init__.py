"""The catalogue: one model a file."""
