"""The window, `--by` and `--where`, as views over the requests."""

from dataclasses import dataclass, field

from cachecost.errors import CachecostError
from cachecost.formats.columns import field_of, normalised
from cachecost.records import NATIVE_COLUMNS
from cachecost.resources import read_query
from cachecost.store.database import Database, literal
from cachecost.store.window import Window

# Weeks are ISO weeks, named by their Monday.
_BUILT_IN = {name: f"{name}::varchar" for name in (*NATIVE_COLUMNS, "source", "format", "day")} | {
    "week": "date_trunc('week', day)::date::varchar",
    "month": "strftime(day, '%Y-%m')",
}


@dataclass(frozen=True)
class Selection:
    """Which requests count, and how they are grouped. Values of one field are alternatives."""

    window: Window
    by: tuple[str, ...] = ()
    where: dict[str, list[str]] = field(default_factory=dict)


def needs_tags(names: list[str]) -> bool:
    return any(name not in _BUILT_IN for name in names)


def field_sql(name: str, tags: list[str]) -> str:
    """SQL for a column or tag as text. A name may be spelled as the ledger's own header spells it."""
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    alike = [tag for tag in tags if normalised(tag) == normalised(name)]
    alike = alike or [tag for tag in tags if normalised(tag.partition(".")[2]) == normalised(name)]
    if alike:
        return f"coalesce({', '.join(f'tags[{literal(tag)}]' for tag in ([name] if name in tags else alike))})"
    if built_in := _BUILT_IN.get((field_of(name) or (name.lower(),))[0]):
        return built_in
    usual = [
        "model",
        "provider",
        "project",
        "client_version",
        "conversation_id",
        "day",
        "week",
        "month",
        "source",
    ]
    raise CachecostError(f"no column or tag is named {name}", f"Try {', '.join(usual + sorted(tags)[:30])}.")


def select(database: Database, selection: Selection, tags: list[str], anonymous: bool) -> None:
    """Define `labelled_requests` (all priced requests, with day, group and flags) and `selected_requests`."""
    window = selection.window
    bounds = [(">=", window.since), ("<", window.until)]
    in_window = " and ".join(f"timestamp {sign} {literal(bound)}::timestamp" for sign, bound in bounds if bound)
    filters = " and ".join(
        f"list_contains({literal(values)}, coalesce({field_sql(name, tags)}, ''))"
        for name, values in selection.where.items()
    )
    in_utc = window.zone.key in ("UTC", "Etc/UTC")
    local = "timestamp" if in_utc else f"timezone({literal(window.zone.key)}, make_timestamptz(epoch_us(timestamp)))"
    filtered = (
        f"(select *, {filters or 'true'} as matches_filters from (select *, {local}::date as day from priced_requests))"
    )
    hidden = f"(with filtered_requests as {filtered} {read_query('open/anonymous_requests')})"
    database.execute(f"""
        create or replace view labelled_requests as
        select
            *,
            [{", ".join(field_sql(name, tags) for name in selection.by)}]::varchar[] as group_key,
            coalesce({in_window or "true"}, false) as in_window,
            in_window and matches_filters as selected
        from {hidden if anonymous else filtered};

        create or replace view selected_requests as from labelled_requests where selected""")
