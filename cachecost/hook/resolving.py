"""The hook's slow path: asking the catalog, once for each model and change of prices."""

from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from cachecost.catalog.lookup import Catalog
from cachecost.catalog.rate_table import PriceKey, rate_rows
from cachecost.config import DEFAULT_FILE, read_config
from cachecost.engine.queries import PACKAGE, QUERIES, macros
from cachecost.errors import CachecostError
from cachecost.hook.tail import Record


def resolve(key: list[Any], config: str | None, prices: str | None, watch: Callable[[Path], None]) -> list[Record]:
    """The key's rate rows as plain values. `watch` is told of each file that they depend on, before it is read."""
    library = find_spec("genai_prices")
    own = [*(PACKAGE / "catalog").glob("*.*"), Path(__file__), QUERIES / "macros/typical_seconds.sql"]
    for file in [*own, *([Path(library.origin)] if library and library.origin else [])]:
        watch(file)

    def watched(name: str | None) -> Path | None:
        if not name:
            return None
        watch(path := Path(name).expanduser())
        # Opening a pipe would wait for ever.
        if not path.is_file():
            raise CachecostError(f"{path} is not a file")
        return path

    watch(DEFAULT_FILE)
    price_key = PriceKey(*key)
    try:
        settings = read_config(watched(config))
        catalog = Catalog(watched(prices or settings.prices))
        model = catalog.resolve(price_key.model, price_key.provider, price_key.region)
    except CachecostError:
        return []
    if not model:
        return []
    rules = {
        "resolved_model": model.name,
        "writes_unasked": bool(model.writes_unasked),
        "reads_need_writes": bool(model.reads_need_writes),
        "minimum_tokens": max(model.assumed_minimum_tokens, model.block_tokens or 0),
        "typical_seconds": None if model.lifetime else _typical_seconds(model.name),
    }
    return [
        {name: str(value) if isinstance(value, Decimal | datetime) else value for name, value in asdict(row).items()}
        | rules
        for row in rate_rows(price_key, model, datetime.now(UTC).replace(tzinfo=None))
    ]


def _typical_seconds(model: str) -> int:
    import duckdb

    with duckdb.connect() as database:
        database.execute(macros()["typical_seconds"])
        return int(database.execute("select typical_seconds($1)", [model]).fetchall()[0][0])
