"""Numerics for generated code. It imports only NumPy and SciPy, and is copied with the code."""
