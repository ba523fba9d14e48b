"""Check generated code by Monte Carlo on the raw densities. Nothing here knows the derivation."""

from .closed_form import check
from .geweke import check_sampler
from .report import Report

__all__ = ["Report", "check", "check_sampler"]
