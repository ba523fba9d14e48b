"""Families of distributions: the record, the built-in ones, and the checks on a user's own."""

from .builtin import BUILTIN

__all__ = ["BUILTIN"]
