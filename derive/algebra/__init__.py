"""Algebra on log densities and matrices. It knows no probability."""
