"""Printers: a Solution as NumPy code, LaTeX or terminal text."""
