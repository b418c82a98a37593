"""Why the cache missed, and what that cost."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

from msgspec.structs import asdict

from cachecost.amounts import counted
from cachecost.analysis.overview import Overview, build, group_key, overview_of
from cachecost.analysis.remedies import DROPPED_MARKS, MEANINGS, REMEDIES
from cachecost.engine.database import Row
from cachecost.errors import CachecostError
from cachecost.ledger.ledger import Ledger
from cachecost.results.common import Notice
from cachecost.results.group_order import in_time_order
from cachecost.results.misses import Books, Cause, GroupBooks, Lifetime, Miss, Misses, Pattern, Trigger

# A cause gets a remedy from this share of the cost on.
_REAL_MONEY_SHARE = 0.005
SEGMENT_FIELDS = ("model", "project", "client_version")


def explain(ledger: Ledger, top: int) -> Misses:
    """The causes, the `top` dearest misses and the patterns among the selected requests."""
    pending = ledger.graph.database.meanwhile(lambda: ledger.rows("causes"))
    overview = overview_of(ledger)
    require_cache_counts(overview)
    causes = pending.result()
    with ledger.graph.database.threads() as pool:
        found = pool.submit(patterns, ledger)
        dearest = pool.submit(ledger.rows, "dearest_misses", rows=top)
        triggers, lifetimes = pool.map(ledger.rows, ("triggers", "lifetimes"))
    by_group = defaultdict(list)
    for row in causes:
        by_group[None if row["overall"] else tuple(row["group_key"])].append(row)
    return Misses(
        notices=[*overview.notices, *chain_notices(overview, by_group[None])],
        window=overview.window,
        **asdict(books(overview.total, by_group[None])),
        unpriced_requests=overview.total["unpriced_requests"],
        misses=[build(Miss, row) for row in dearest.result()],
        triggers=[build(Trigger, row) for row in triggers],
        lifetimes=[build(Lifetime, row) for row in lifetimes],
        patterns=found.result(),
        groups=in_time_order(
            GroupBooks(key=group_key(ledger, row), **asdict(books(row, by_group[tuple(row["group_key"])])))
            for row in (overview.groups if ledger.selection.by else [])
        ),
        pricing=overview.pricing,
        input=overview.input,
    )


def has_cache_counts(overview: Overview) -> bool:
    """Whether any single request recorded what it read."""
    return overview.total["near_full_share"] is not None


def require_cache_counts(overview: Overview) -> None:
    if not has_cache_counts(overview):
        if any(row["buckets"] for row in overview.caveats):
            raise CachecostError(
                "this ledger holds totals, not single requests, so it cannot show misses",
                "Log each request, or see the totals with `cachecost report`.",
            )
        raise CachecostError(
            "no cache counts are recorded in this ledger, so it cannot show misses",
            "If a column holds the cache reads, give --map cache_read_tokens=COLUMN.",
        )


def books(total: Row, causes: list[Row]) -> Books:
    """A row of `totals.sql`, split into its floor and its causes."""
    cost = total["cost_usd"]
    lost = None if cost is None else sum((row["lost_usd"] or Decimal(0) for row in causes), Decimal(0))
    listed = []
    for row in causes:
        share = float(row["lost_usd"] / cost) if cost and row["lost_usd"] is not None else None
        matters = row["cause"] != "tail" if share is None else share >= _REAL_MONEY_SHARE
        dropped = row["cause"] == "not_cached" and row["ignored_mark_requests"] * 2 > row["requests"]
        remedy = DROPPED_MARKS if dropped else REMEDIES[row["cause"]]
        listed.append(build(Cause, row, cost_share=share, remedy=remedy if matters else None))
    return Books(cost_usd=cost, floor_usd=None if cost is None else cost - lost, lost_usd=lost, causes=listed)


def patterns(ledger: Ledger) -> list[Pattern]:
    """The named patterns among the selected requests, dearest first."""
    return [
        build(
            Pattern,
            row,
            segment={name: row[name] for name in SEGMENT_FIELDS if row[name] is not None},
            meaning=MEANINGS[row["pattern"]],
        )
        for row in ledger.rows("patterns")
    ]


def chain_notices(overview: Overview, causes: list[Row]) -> Iterator[Notice]:
    """How far the chains can be trusted."""
    if without_id := sum(row["rows_lacking_conversation"] for row in overview.coverage):
        crowded = sum(row["crowded_requests"] for row in causes)
        yield Notice(
            "chains_inferred",
            f"{counted(without_id, 'request')} had no conversation id. Their chains are inferred from the counts, so"
            " their losses are estimates."
            + (f" {counted(crowded, 'miss')} had several likely predecessors." if crowded else ""),
        )
