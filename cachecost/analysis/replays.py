"""What some changes, made together, would have saved. A replay changes the requests' counts and prices them anew."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal

from cachecost.analysis.overview import build, overview_of
from cachecost.analysis.pace import Pace
from cachecost.analysis.prices import priced_model
from cachecost.catalog.rate_table import PriceKey, rate_rows
from cachecost.engine.database import Row
from cachecost.engine.queries import Sql, constants
from cachecost.ledger.ledger import Ledger
from cachecost.ledger.pricing import load_rates, today
from cachecost.results.whatif import Compaction, Pings

MOST_PINGS = 60
PING_SHARE = float(constants()["ping_share"])
# With this as the least that can be cached, nothing is read or written.
_BEYOND_ANY_PROMPT = 2**62


@dataclass(frozen=True)
class FreshStart:
    """Compact a main thread before a pause this long that its entry will not survive, if the prompt is this large."""

    # People know when they leave for an hour, and agents compact no smaller prompt by themselves.
    after_seconds: int = 3600
    above_tokens: int = 100_000


@dataclass(frozen=True, kw_only=True)
class Changes:
    """The defaults change nothing. A lifetime is taken wherever it is on offer.

    `keep_alive` sends the number of pings that saves most beside the other changes. `mended` is SQL for whether, or
    by what share, a miss is mended, from its `cause`, `trigger`, `client_version`, `model` and `project`.
    """

    main_seconds: int | None = None
    sub_agent_seconds: int | None = None
    keep_alive: bool = False
    wrap_up_tokens: int | None = None
    fresh_start: FreshStart | None = None
    standard_tier: bool = False
    uncached: bool = False
    mended: str | None = None
    model: str | None = None


@dataclass(frozen=True)
class Saving:
    """A loss is a negative saving. `rows` are those of `replay_sums.sql`."""

    rows: list[Row]
    pace: Pace | None
    pings: list[Pings]

    @property
    def saved_usd(self) -> Decimal:
        """On the whole bill, output included."""
        return _sum(self.rows, _saved)

    @property
    def sent_saved_usd(self) -> Decimal:
        return _sum(self.rows, lambda row: row["sent_saved_usd"])

    @property
    def saved_usd_per_month(self) -> Decimal | None:
        return self.pace.per_month((row["day"], _saved(row)) for row in self.rows) if self.pace else None

    @property
    def wrap_ups(self) -> int:
        return sum(row["requests"] for row in self.rows if row["role"] == "summary")

    @property
    def fresh_starts(self) -> int:
        return sum(row["requests"] for row in self.rows if row["role"] == "handover")

    def within(self, *, sub_agents: bool) -> "Saving":
        """The part that falls on sub-agents, or on main threads."""
        return replace(self, rows=[row for row in self.rows if row["sub_agent"] == sub_agents])


def saving(ledger: Ledger, changes: Changes) -> Saving:
    """What the changes save on the selected, priced requests. Where they overlap, a saving counts once."""
    arguments, pace = _arguments(ledger, changes), overview_of(ledger).pace
    best = ledger.rows("pings", ping_limit=MOST_PINGS, **arguments) if changes.keep_alive else []
    plain = ledger.rows("replay_sums", **arguments)
    rows = plain
    if sent := {row["lifetime_seconds"]: row["pings"] for row in best if row["pings"]}:
        pinged = {"sends_pings": True, "pinged_seconds": list(sent), "pings": list(sent.values())}
        rows = ledger.rows("replay_sums", **arguments | pinged)
    return Saving(rows, pace, [_pings(each, rows, plain) for each in best])


def without_cache(ledger: Ledger) -> Saving:
    return Saving(ledger.rows("uncached_days"), overview_of(ledger).pace, [])


def compaction(ledger: Ledger) -> Compaction:
    """The sizes that wrap-ups and fresh starts are replayed with."""
    return build(Compaction, ledger.rows("compaction_sizes", pause_seconds=FreshStart.after_seconds)[0])


def _arguments(ledger: Ledger, changes: Changes) -> dict[str, object]:
    fresh = changes.fresh_start
    arguments: dict[str, object] = {
        "main_seconds": changes.main_seconds,
        "sub_agent_seconds": changes.sub_agent_seconds,
        "standard_tier": changes.standard_tier,
        "mends": changes.mended is not None,
        "mended": Sql(f"({changes.mended or 'false'})"),
        "cuts": bool(changes.wrap_up_tokens or fresh),
        "wrap_tokens": changes.wrap_up_tokens,
        "pause_seconds": fresh.after_seconds if fresh and not changes.wrap_up_tokens else None,
        "fresh_seconds": fresh and fresh.after_seconds,
        "fresh_tokens": fresh and fresh.above_tokens,
        "sends_pings": False,
        "pinged_seconds": [],
        "pings": [],
        **_model_rules(ledger, changes.model),
        **({"minimum_tokens": _BEYOND_ANY_PROMPT} if changes.uncached else {}),
    }
    if changes.model or changes.standard_tier:
        rates = load_rates(ledger.graph.database, ledger.catalog, ledger.rows("changed_keys", **arguments))
    else:
        rates = ledger.sql("rates")
    return arguments | {"replay_rates": Sql(rates)}


def _model_rules(ledger: Ledger, name: str | None) -> dict[str, object]:
    if name is None:
        return {"model": None, "short_seconds": None, "long_seconds": None, "minimum_tokens": 0}
    model = priced_model(ledger.catalog, name)
    rules = next(row for row in rate_rows(PriceKey(name), model, today()) if row.undated)
    return {
        "model": name,
        "short_seconds": rules.short_seconds,
        "long_seconds": rules.long_seconds,
        "minimum_tokens": model.assumed_minimum_tokens,
    }


def _pings(best: Row, rows: list[Row], plain: list[Row]) -> Pings:
    """What the pings for one lifetime add to the replay without any."""

    def added(amount: Callable[[Row], Decimal]) -> Decimal:
        after, before = (
            _sum([row for row in each if row["lifetime_seconds"] == best["lifetime_seconds"]], amount)
            for each in (rows, plain)
        )
        return after - before

    return build(
        Pings,
        best,
        pings_usd=added(lambda row: -_saved(row) if row["role"] == "ping" else Decimal(0)),
        misses_avoided=int(added(lambda row: row["rescued_requests"])),
        saved_usd=added(_saved),
    )


def _saved(row: Row) -> Decimal:
    saved: Decimal = row["sent_saved_usd"] + row["output_saved_usd"]
    return saved


def _sum(rows: list[Row], amount: Callable[[Row], Decimal]) -> Decimal:
    return sum(map(amount, rows), Decimal(0))
