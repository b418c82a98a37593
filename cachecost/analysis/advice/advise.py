"""The ranked list: what each user can change, what that is worth, and what was weighed and declined."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from cachecost.amounts import money, percent
from cachecost.analysis.advice import defects, pauses, usage
from cachecost.analysis.advice.blocks import from_layout, gains
from cachecost.analysis.advice.users import LEAST_SHARE, How, Part, Proposal, User, Weighed, total, users_of
from cachecost.analysis.misses import chain_notices, require_cache_counts
from cachecost.analysis.overview import Overview, overview_of, require_prices
from cachecost.analysis.replays import Saving
from cachecost.ledger.ledger import Ledger
from cachecost.results.advice import Advice, Declined, Item
from cachecost.results.bodies import Layout
from cachecost.results.common import Notice

_ON_USAGE = (usage.wrap_up, pauses.lifetime, pauses.keep_alive, pauses.fresh_start, usage.service_tier)
_ON_BREAKS = (defects.client_version, defects.avoid_trigger, defects.warm_first, defects.cache_key)
_NEVER_ADVISED = [
    Declined("cheaper_model", "It changes the answers, which no ledger shows. `cachecost whatif --model` prices one."),
    Declined("slower_tier", "Batch and flex requests may wait or fail, and no ledger shows who can afford that."),
]
_UNDATED: dict[tuple[str, ...], tuple[str, ...]] = {("bill",): ("report",), defects.BY_WEEK: ("misses",)}
_MARKING = "Mark the last block that the next request keeps"


def advise(ledger: Ledger, layout: Layout | None = None, arguments: Sequence[str] = ()) -> Advice:
    """The advice on the selected requests. `arguments` name the ledgers in each command that verifies an item."""
    overview = overview_of(ledger)
    users, proposals, declined = _weigh(ledger, overview, layout)
    combined, idle = _best_combined(users, proposals)
    monthly, dated = [usd for _, usd in combined], overview.pace is not None
    causes = [row for row in ledger.rows("causes") if row["overall"]]
    return Advice(
        notices=[*overview.notices, *chain_notices(overview, causes), *_rewrites(layout)],
        window=overview.window,
        cost_usd=overview.total["cost_usd"],
        total_usd=overview.total["total_usd"],
        reuse_share=overview.total["reuse_share"],
        lost_usd=sum((row["lost_usd"] or Decimal(0) for row in causes if row["kind"] != "expected"), Decimal(0)),
        combined_saved_usd=sum((usd for usd, _ in combined), Decimal(0)),
        combined_saved_usd_per_month=sum(filter(None, monthly), Decimal(0)) if overview.pace else None,
        pace_days=overview.pace.days if overview.pace else None,
        advice=[_item(each, arguments, any(each is other for other in idle), dated) for each in proposals],
        declined=[*declined, *_NEVER_ADVISED],
        pricing=overview.pricing,
        input=overview.input,
    )


def first_item(ledger: Ledger, layout: Layout | None = None) -> Item | None:
    """The first of `advise`'s items, found without replaying them together."""
    proposals = _weigh(ledger, overview_of(ledger), layout, only_first=True)[1]
    return _item(proposals[0], ()) if proposals else None


def advise_on_bodies(layout: Layout, arguments: Sequence[str] = ()) -> Advice:
    """The advice on a log of requests that has no counts, or no prices: a block can be named without them."""
    cost = None if layout.cost_usd is None and gains(layout) else require_prices(layout.cost_usd, layout.notices)
    weighed = from_layout(layout, [], lambda _: None, How([f"{_MARKING}."]))
    proposals, declined = _ranked(list(weighed), cost or Decimal(0))
    items = [_item(each, arguments) for each in proposals]
    lack = "prices" if layout.counted else "responses"
    no_expiry = Declined("lifetime", f"The log has no {lack}, so no expiry can be priced.")
    return Advice(
        notices=layout.notices,
        window=None,
        cost_usd=cost,
        total_usd=None,
        combined_saved_usd=None if cost is None else sum((each.saved_usd for each in proposals), Decimal(0)),
        combined_saved_usd_per_month=None,
        pace_days=None,
        advice=[replace(each, saved_usd=None) for each in items] if cost is None else items,
        declined=[*declined, no_expiry, *_NEVER_ADVISED],
        pricing=None,
        input=layout.input,
    )


def _weigh(
    ledger: Ledger, overview: Overview, layout: Layout | None, *, only_first: bool = False
) -> tuple[list[User], list[Proposal], list[Declined]]:
    require_cache_counts(overview)
    cost = require_prices(overview.total["cost_usd"], overview.notices)
    users = [user for user in users_of(ledger) if total(user.parts, "cost_usd") >= cost * LEAST_SHARE]

    def run(actions: Sequence[Callable[[User], Iterator[Weighed]]]) -> list[Weighed]:
        # Most of a replay's time goes into planning it, which keeps only one core busy.
        with ledger.graph.database.threads() as pool:
            found = pool.map(lambda each: list(each), [action(user) for user in users for action in actions])
            return [each for listed in found for each in listed]

    weighed = run([*_ON_USAGE, defects.drop_mark])
    best = max((each.saved_usd for each in weighed if isinstance(each, Proposal)), default=0)
    # Mending breaks saves no more than they lost.
    broken_usd = (sum(total(user.parts, f"{cause}_usd") for cause in defects.BREAKS) for user in users)
    if not only_first or layout or any(usd > best for usd in broken_usd):
        weighed += run([*_ON_BREAKS, lambda user: _on_prompts(user, overview, layout)])
    return users, *_ranked(weighed, cost)


def _on_prompts(user: User, overview: Overview, layout: Layout | None) -> Iterator[Weighed]:
    """Request bodies come before counts. Where they show no better order, the counts may still show a missing mark."""
    if user.agent or layout is None or layout.saved_usd is None:
        yield from (*defects.add_mark(user), *defects.steady_prefix(user))
        return
    marking = user.by_request("add_mark", user.parts, _MARKING)
    yield from from_layout(layout, user.parts, lambda usd: overview.monthly(usd, overview.window.first_day), marking)
    if not layout.saved_usd:
        yield from defects.add_mark(user)
    if _rewrites(layout) and not layout.saved_usd:
        yield from defects.steady_history(user)


def _rewrites(layout: Layout | None) -> list[Notice]:
    return [notice for notice in layout.notices if notice.code == "history_rewritten"] if layout else []


def _ranked(weighed: list[Weighed], cost_usd: Decimal) -> tuple[list[Proposal], list[Declined]]:
    proposals, declined = [], []
    for each in weighed:
        if isinstance(each, Declined):
            declined.append(each)
        elif each.saved_usd >= cost_usd * LEAST_SHARE:
            proposals.append(each)
        else:
            share = percent(each.saved_usd / cost_usd)
            reason = f"{each.title}: it saves {money(each.saved_usd)}, only {share} of the cost of the tokens sent."
            declined.append(Declined(each.action, reason))
    return sorted(proposals, key=lambda each: -each.saved_usd), list(dict.fromkeys(declined))


Amount = tuple[Decimal, Decimal | None]


def _best_combined(users: list[User], proposals: list[Proposal]) -> tuple[list[Amount], list[Proposal]]:
    """A layout's changes cannot be replayed on top of others, so they come first or not at all."""
    plans = [_combine(users, proposals)]
    if of_layout := [each for each in proposals if not each.replayed]:
        amounts, idle = _combine(users, [each for each in proposals if each.replayed])
        plans.append((amounts, [*idle, *of_layout]))
    return max(plans, key=lambda plan: sum(usd for usd, _ in plan[0]))


def _combine(users: list[User], proposals: list[Proposal]) -> tuple[list[Amount], list[Proposal]]:
    """The (saving, monthly saving) that add up to that of all proposals at once, and the proposals that add nothing.

    Each part takes the changes in the order of their savings, and skips one that would undo more than it saves.
    """
    amounts = [(each.saved_usd, each.saved_usd_per_month) for each in proposals if not each.replayed]
    used = [each for each in proposals if not each.replayed]
    for user, part in [(each, part) for each in users for part in each.parts]:
        own = [each for each in proposals if part in each.changes]
        taken: Mapping[str, Any] = {}
        for each in (each for each in own if not each.replayed):
            taken = _joined(taken, each.changes[part])
        # What is counted already is the ground that the others are replayed on.
        ground = best = _replayed(user, part, taken)
        for each in (each for each in own if each.replayed):
            changes = _joined(taken, each.changes[part])
            if (found := _replayed(user, part, changes))[0] > best[0]:
                taken, best = changes, found
                used.append(each)
        amounts.append((best[0] - ground[0], (best[1] or Decimal(0)) - (ground[1] or Decimal(0))))
    return amounts, [each for each in proposals if not any(each is other for other in used)]


def _replayed(user: User, part: Part, changes: Mapping[str, Any]) -> Amount:
    if not changes:
        return Decimal(0), None
    found: Saving = user.replay(**changes)[part]
    return found.saved_usd, found.saved_usd_per_month


def _joined(changes: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    if "mended" in changes and "mended" in more:
        return {**changes, **more, "mended": f"greatest(({changes['mended']})::double, ({more['mended']})::double)"}
    return {**changes, **more}


def _without_filter(words: Sequence[str], name: str) -> list[str]:
    """Values of one field are alternatives, so another `--where` on it would narrow nothing."""
    flags = [at for at, word in enumerate(words[1:]) if words[at] == "--where" and word.split("=")[0].strip() == name]
    return [word for at, word in enumerate(words) if at not in flags and at - 1 not in flags]


def _item(proposal: Proposal, arguments: Sequence[str], adds_nothing: bool = False, dated: bool = True) -> Item:
    # Without times, there is no earlier window or week to compare with.
    command, *options = proposal.verify if dated else _UNDATED.get(proposal.verify, proposal.verify)
    for name in (name for name in proposal.segment if name in ("project", "team")):
        arguments = _without_filter(arguments, name)
        options += ["--where", f"{name}={proposal.segment[name] or ''}"]
    return Item(
        action=proposal.action,
        title=proposal.title,
        segment=proposal.segment,
        saved_usd=proposal.saved_usd,
        saved_usd_per_month=proposal.saved_usd_per_month,
        estimate=proposal.estimate,
        setting=proposal.how.setting,
        steps=proposal.how.steps,
        snippet=proposal.how.snippet,
        evidence=proposal.evidence,
        tradeoff=proposal.tradeoff
        + (" It is an alternative to the other items, and adds nothing to them." if adds_nothing else ""),
        alternative=adds_nothing,
        verify=shlex.join(["cachecost", command, *arguments, *options]),
    )
