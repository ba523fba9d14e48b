"""The model notation: text in, `Model` out."""

from .reader import read_model

__all__ = ["read_model"]
