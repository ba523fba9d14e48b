"""Derive conjugate Bayesian formulas."""
