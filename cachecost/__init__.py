"""Audit LLM prompt caching from usage ledgers. The names here are public, and every submodule is internal."""

from typing import TYPE_CHECKING

from cachecost.errors import CachecostError, CachecostWarning

if TYPE_CHECKING:
    from cachecost.api import load

__all__ = ["CachecostError", "CachecostWarning", "load"]
__version__ = "0.1.0"

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """`load` is imported on first use, as the command line starts here too and needs no Polars."""
        if name != "load":
            raise AttributeError(f"module 'cachecost' has no attribute {name!r}")
        from cachecost.api import load

        return load

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
