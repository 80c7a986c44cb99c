"""Dataset card templates, and each source's terms."""

from .terms import TERMS, Terms

__all__ = ["TERMS", "Terms"]
