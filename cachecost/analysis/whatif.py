"""What other settings would have cost, one at a time."""

from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal

from cachecost.amounts import counted, duration
from cachecost.analysis.misses import chain_notices, require_cache_counts
from cachecost.analysis.overview import Overview, overview_of, require_prices
from cachecost.analysis.replays import PING_SHARE, Changes, FreshStart, Saving, compaction, saving, without_cache
from cachecost.ledger.ledger import Ledger
from cachecost.results.common import Notice
from cachecost.results.whatif import Compaction, Declined, Pings, Scenario, WhatIf

_FRESH_START = FreshStart()


def replay(ledger: Ledger, models: Sequence[str] = (), wrap_ups: Sequence[int] = ()) -> WhatIf:
    """The usual scenarios, and one for each of `models` and `wrap_ups`."""
    # A price file's entry for one of these is in use, which the overview's notices must know.
    for name in models:
        ledger.catalog.resolve(name)
    overview = overview_of(ledger)
    require_cache_counts(overview)
    require_prices(overview.total["cost_usd"], overview.notices)
    replays = _Replays(ledger, overview)
    with ledger.graph.database.threads() as pool:
        on_clock = pool.submit(lambda: [*replays.lifetimes(), *replays.keep_alive()])
        on_usage = pool.submit(lambda: [*replays.fresh_start(), *replays.standard_tier()])
        usual = [*on_clock.result(), *on_usage.result()]
    scenarios = [
        *usual,
        replays.no_defects(),
        replays.no_cache(),
        *map(replays.on_model, dict.fromkeys(models)),
        *(scenario for tokens in dict.fromkeys(wrap_ups) for scenario in replays.wrapped_up(tokens)),
    ]
    best = max((each for each in scenarios if each.name not in replays.doubtful), key=lambda each: each.saved_usd)
    causes = [row for row in ledger.rows("causes") if row["overall"]] if replays.inferred else []
    return WhatIf(
        notices=[*overview.notices, *chain_notices(overview, causes), *replays.notices],
        window=overview.window,
        pace_days=overview.pace.days if overview.pace else None,
        actual_usd=overview.total["cost_usd"],
        total_usd=overview.total["total_usd"],
        replayed_usd=sum((row["cost_usd"] for row in saving(ledger, Changes()).rows), Decimal(0)),
        unpriced_requests=overview.total["unpriced_requests"],
        scenarios=scenarios,
        keep_alive=replays.pings,
        compaction=replays.compaction,
        declined=replays.declined,
        best=best.name if best.saved_usd > 0 else None,
        pricing=overview.pricing,
        input=overview.input,
    )


class _Replays:
    def __init__(self, ledger: Ledger, overview: Overview) -> None:
        self.ledger, self.overview = ledger, overview
        self.declined: list[Declined] = []
        self.notices: list[Notice] = []
        self.pings: list[Pings] = []
        self.compaction: Compaction | None = None
        # The scenarios whose saving the output that they leave out may undo.
        self.doubtful: set[str] = set()
        self.inferred = any(row["rows_lacking_conversation"] for row in overview.coverage)
        self.offers = ledger.rows("offers", long_pause_seconds=_FRESH_START.after_seconds)

    def _scenario(self, name: str, description: str, found: Saving, estimate: bool) -> Scenario:
        total = self.overview.total
        unpriced = any(row["unpriced_replies"] for row in found.rows)
        return Scenario(
            name=name,
            description=description,
            cost_usd=total["cost_usd"] - found.sent_saved_usd,
            total_usd=None
            if total["total_usd"] is None or (unpriced and name in self.doubtful)
            else total["total_usd"] - found.saved_usd,
            saved_usd=found.saved_usd,
            saved_usd_per_month=found.saved_usd_per_month,
            estimate=estimate,
        )

    def _by_day(self, saved_usd: dict[date | None, Decimal]) -> Saving:
        """A saving that needs no replay."""
        blank = {"output_saved_usd": 0, "unpriced_replies": 0}
        return Saving(
            [{"day": day, "sent_saved_usd": usd} | blank for day, usd in saved_usd.items()], self.overview.pace, []
        )

    def no_defects(self) -> Scenario:
        found = self._by_day({row["day"]: row["defect_usd"] for row in self.ledger.rows("traffic_days")})
        return self._scenario(
            "no-defects", "Mend every concurrent, not_cached and prefix_changed miss.", found, self.inferred
        )

    def no_cache(self) -> Scenario:
        return self._scenario("no-cache", "Turn caching off.", without_cache(self.ledger), False)

    def _why_no_clock(self) -> str | None:
        if all(row["unpromised_requests"] == row["requests"] for row in self.offers):
            return "The provider promises no lifetime for these models, so there is no clock to replay."
        if not any(row["dated_requests"] for row in self.offers):
            return "The requests have no timestamps."
        return None

    def lifetimes(self) -> Iterator[Scenario]:
        offers = [row for row in self.offers if row["seconds"]]
        if reason := self._why_no_clock() or (None if offers else "These models offer only one lifetime."):
            self.declined.append(Declined("lifetime", reason))
            return
        if unpromised := sum(row["unpromised_requests"] for row in self.offers):
            message = "went to models that promise no lifetime: lifetimes and pings leave them as they were."
            self.notices.append(Notice("no_lifetime", f"{counted(unpromised, 'request')} {message}"))
        for offer in offers:
            name = duration(offer["seconds"]).replace(" ", "")
            found = saving(self.ledger, Changes(main_seconds=offer["seconds"], sub_agent_seconds=offer["seconds"]))
            parts = [("", "wherever it is offered", found)]
            if 0 < offer["sub_agent_requests"] < offer["requests"]:
                parts.append(("-main", "in main threads only", found.within(sub_agents=False)))
                parts.append(("-sub-agents", "in sub-agents only", found.within(sub_agents=True)))
            for suffix, where, part in parts:
                description = f"Ask for the {name} lifetime {where}."
                yield self._scenario(f"lifetime-{name}{suffix}", description, part, bool(part.saved_usd))

    def keep_alive(self) -> Iterator[Scenario]:
        if reason := self._why_no_clock():
            self.declined.append(Declined("keep-alive", reason))
            return
        found = saving(self.ledger, Changes(keep_alive=True))
        self.pings = found.pings
        plans = [
            f"up to {counted(each.pings, 'ping')}, {duration(each.lifetime_seconds * PING_SHARE)} apart, for"
            f" {duration(each.lifetime_seconds)} entries"
            for each in self.pings
            if each.pings
        ]
        text = f"While a main thread is idle, send {', and '.join(plans)}." if plans else "No number of pings pays."
        yield self._scenario("keep-alive", text, found, bool(plans))

    def standard_tier(self) -> Iterator[Scenario]:
        if any(row["faster_requests"] for row in self.offers):
            found = saving(self.ledger, Changes(standard_tier=True))
            description = "Send priority and fast requests at the standard tier." + self._output_left_out()
            yield self._scenario("standard-tier", description, found, False)

    def _output_left_out(self) -> str:
        return " Output with no count or rate is left out." if self.overview.total["total_usd"] is None else ""

    def on_model(self, model: str) -> Scenario:
        name, found = f"model-{model}", saving(self.ledger, Changes(model=model))
        description = f"Send everything to {model}, if it counts the same tokens and takes the same turns."
        if sum(row["unpriced_replies"] for row in found.rows) > self.unpriced_replies:
            self.doubtful.add(name)
            description += " Output is left out: its rate there is unknown."
        elif left_out := self._output_left_out():
            description += left_out
            if sum(row["left_out_rate"] for row in found.rows) > 0:
                self.doubtful.add(name)
                description += " It may cost more there."
        return self._scenario(name, description, found, True)

    @property
    def unpriced_replies(self) -> int:
        return sum(row["unpriced_replies"] for row in saving(self.ledger, Changes()).rows)

    def fresh_start(self) -> Iterator[Scenario]:
        if any(row["longest_paused_tokens"] > _FRESH_START.above_tokens for row in self.offers):
            found = saving(self.ledger, Changes(fresh_start=_FRESH_START))
            if found.fresh_starts:
                when = (
                    f"above {_FRESH_START.above_tokens:,} tokens before a pause of"
                    f" {duration(_FRESH_START.after_seconds)} or more ({counted(found.fresh_starts, 'time')})"
                )
                yield self._compacted("fresh-start", when, found)

    def wrapped_up(self, tokens: int) -> Iterator[Scenario]:
        name, found = f"wrap-up-{tokens}", saving(self.ledger, Changes(wrap_up_tokens=tokens))
        if not found.wrap_ups and any(row["longest_continued_tokens"] > tokens for row in self.offers):
            self.declined.append(Declined(name, f"Conversations open too near {tokens:,} tokens to be compacted."))
            return
        yield self._compacted(name, f"at {tokens:,} tokens ({counted(found.wrap_ups, 'time')})", found)

    def _compacted(self, name: str, when: str, found: Saving) -> Scenario:
        self.compaction = compaction(self.ledger)
        description = f"Compact {when}, if a summary of {self.compaction.summary_tokens:,} tokens loses nothing."
        if any(row["unpriced_replies"] for row in found.rows if row["role"] != "logged"):
            description += " Writing it is left out: the output rate is unknown."
        return self._scenario(name, description, found, True)
