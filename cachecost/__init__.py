"""Audit LLM prompt caching from usage ledgers. Every submodule is internal."""

__version__ = "0.1.0"
