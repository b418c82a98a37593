"""The window, `--by` and `--where`, as the arguments of the queries."""

import shlex
from collections.abc import Collection
from dataclasses import dataclass, field

from cachecost.counts import LARGE_TOKENS
from cachecost.engine.queries import Sql, literal
from cachecost.errors import CachecostError
from cachecost.formats.columns import field_of, normalised
from cachecost.ledger.window import Window
from cachecost.records import NATIVE_COLUMNS

# Weeks are ISO weeks, named by their Monday.
_BUILT_IN = {name: f"{name}::varchar" for name in (*NATIVE_COLUMNS, "source", "format", "day")} | {
    "week": "date_trunc('week', day)::date::varchar",
    "month": "strftime(day, '%Y-%m')",
}
# A column named `key` is never kept, as it may hold the key itself. The name stands for a key's alias.
KEY = "key"
_KEY_ALIASES = ("key_alias", "user_api_key_alias", "api_key_alias", "api_key_name")
_USUAL = ("model", "provider", "project", "client_version", "conversation_id", "day", "week", "month", "source")


@dataclass(frozen=True)
class Selection:
    """Which requests count, and how they are grouped. Values of one field are alternatives.

    If `anonymized`, projects, paths, ids and tag values are replaced. Chains and filters go by the real ones.
    """

    window: Window
    by: tuple[str, ...] = ()
    where: dict[str, list[str]] = field(default_factory=dict)
    large_tokens: int = LARGE_TOKENS
    anonymized: bool = False

    @property
    def needs_tags(self) -> bool:
        return any(name not in _BUILT_IN for name in (*self.by, *self.where))

    def arguments(self, tags: list[str], withheld: Collection[str], daily_origins: list[str]) -> dict[str, object]:
        """The parameters of `queries/selection/`. Raises if a field is no column or tag."""
        tests = [
            f"list_contains({literal(values)}, coalesce({_field_sql(name, tags, withheld)}, ''))"
            for name, values in self.where.items()
        ]
        zone = self.window.zone.key
        return {
            "since": self.window.since,
            "until": self.window.until,
            "zone": "UTC" if zone == "Etc/UTC" else zone,
            "has_only_day": Sql(f"list_contains({literal(daily_origins)}, origin)" if daily_origins else "false"),
            "matches_filters": Sql(f"({' and '.join(tests) or 'true'})"),
            "group_key": Sql(f"[{', '.join(_field_sql(name, tags, withheld) for name in self.by)}]::varchar[]"),
            "large_tokens": self.large_tokens,
            "anonymized": self.anonymized,
        }


def spellings(name: str, tags: Collection[str]) -> list[str]:
    """The tags that a name can mean."""
    alike = [tag for tag in tags if normalised(tag) == normalised(name)]
    alike = alike or [tag for tag in tags if normalised(tag.partition(".")[2]) == normalised(name)]
    if alike or normalised(name) != KEY:
        return alike
    return [tag for alias in _KEY_ALIASES for tag in spellings(alias, tags)]


def tag_sql(name: str, tags: Collection[str]) -> str | None:
    """SQL for the tag that a name means, if there is one."""
    alike = sorted(spellings(name, tags), key=name.__ne__)
    return f"coalesce({', '.join(f'tags[{literal(tag)}]' for tag in alike)})" if alike else None


def _field_sql(name: str, tags: list[str], withheld: Collection[str]) -> str:
    """SQL for a column or tag as text. A name may be spelled as the ledger's own header spells it."""
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    if tag := tag_sql(name, tags):
        return tag
    if built_in := _BUILT_IN.get((field_of(name) or (name.lower(),))[0]):
        return built_in
    if spellings(name, withheld):
        raise CachecostError(
            f"{name} is no tag: it may hold text or credentials, and only labels are kept",
            f"If it holds names, read it as the project: --map {shlex.quote(f'project={name}')}.",
        )
    raise CachecostError(f"no column or tag is named {name}", f"Try {', '.join([*_USUAL, *sorted(tags)[:30]])}.")
