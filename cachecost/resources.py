"""Files that ship with the package."""

from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries the queries inside the package; a checkout keeps them at the top level.
_IN_CHECKOUT = (PACKAGE.parent / "pyproject.toml").is_file() and (PACKAGE.parent / "queries").is_dir()
QUERIES = PACKAGE.parent / "queries" if _IN_CHECKOUT else PACKAGE / "_data" / "queries"


@cache
def read_query(name: str) -> str:
    """The text of `queries/<name>.sql`."""
    return (QUERIES / f"{name}.sql").read_text(encoding="utf-8")
