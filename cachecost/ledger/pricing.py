"""The catalog's rates for a ledger's models, as the `rates` table."""

from datetime import UTC, datetime
from decimal import Decimal

from msgspec.structs import asdict

from cachecost.catalog.lookup import Catalog
from cachecost.catalog.rate_table import PriceKey, rate_rows
from cachecost.engine.database import Database, Row
from cachecost.engine.graph import Given

_RATE = "decimal(18, 9)"
_COLUMNS = {
    "price_key": "ubigint",
    "since": "timestamp",
    "until": "timestamp",
    "above_tokens": "bigint",
    "up_to_tokens": "bigint",
    "week_slots": "varchar",
    "undated": "boolean",
    "input_rate": _RATE,
    "read_rate": _RATE,
    "write_short_rate": _RATE,
    "write_long_rate": _RATE,
    "output_rate": _RATE,
    "audio_input_rate": _RATE,
    "audio_read_rate": _RATE,
    "audio_output_rate": _RATE,
    "image_output_rate": _RATE,
    "input_surcharge": "double",
    "output_surcharge": "double",
    "read_rate_known": "boolean",
    "short_seconds": "integer",
    "long_seconds": "integer",
    "writes_long_by_default": "boolean",
    "writes_unasked": "boolean",
    "reads_need_writes": "boolean",
    "minimum_tokens": "bigint",
    "block_tokens": "bigint",
    "resolved_model": "varchar",
}


def price_key(row: Row) -> PriceKey:
    """The key in a row that has its columns."""
    return PriceKey(*(row[name] for name in PriceKey.__struct_fields__))


def today() -> datetime:
    """The moment whose prices hold for requests with no time."""
    return datetime.now(UTC).replace(tzinfo=None)


def load_rates(database: Database, catalog: Catalog, keys: list[Row]) -> str:
    """A query for the rates of rows of `price_keys`. A name is resolved once, however many requests bear it."""
    now = today()
    rows = []
    for number, key in {row["price_key"]: price_key(row) for row in keys}.items():
        if model := catalog.resolve(key.model, key.provider, key.region):
            rules = {
                "price_key": number,
                "writes_unasked": bool(model.writes_unasked),
                "reads_need_writes": bool(model.reads_need_writes),
                "minimum_tokens": model.assumed_minimum_tokens,
                "block_tokens": model.block_tokens or 0,
                "resolved_model": model.name,
            }
            rows += [_plain(asdict(row)) | rules for row in rate_rows(key, model, now)]
    return database.load(_COLUMNS, rows)


def rates_from(catalog: Catalog) -> Given:
    return {"rates": lambda graph: load_rates(graph.database, catalog, graph.rows("price_keys"))}


def _plain(row: Row) -> Row:
    return {name: f"{value:.9f}" if isinstance(value, Decimal) else value for name, value in row.items()}
