"""Who can act on a ledger: the user of each agent, and the authors of the applications."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from cachecost.amounts import first_few, money
from cachecost.analysis.advice.lapsed import last_day_if_over
from cachecost.analysis.advice.settings import Agent, Offer, as_written, filled, settings
from cachecost.analysis.replays import Changes, Saving, saving
from cachecost.engine.database import Row
from cachecost.ledger.ledger import Ledger
from cachecost.results.advice import Declined, Setting
from cachecost.results.common import GroupKey

# Advice must be worth this share of the cost. Applications that cost less than that are weighed together.
LEAST_SHARE = Decimal("0.02")
# A change that saves a part less than this share of its cost is not worth making there.
_WORTHWHILE_SHARE = Decimal("0.005")
# The column of `user_facts.sql` that shows which of an application's models an action is for.
_SYMPTOMS = {
    "lifetime": "expired_usd",
    "keep_alive": "expired_usd",
    "add_mark": "not_cached_usd",
    "drop_mark": "written_tokens",
    "service_tier": "faster_requests",
    "wrap_up": "longest_tokens",
}


@dataclass(frozen=True, eq=False)
class Part:
    """Traffic that is changed as one. `rows` are those of `user_facts.sql`."""

    segment: GroupKey
    rows: list[Row]

    def own(self, rows: list[Row]) -> list[Row]:
        keys = {tuple(row["group_key"]) for row in self.rows}
        return [row for row in rows if tuple(row["group_key"]) in keys]

    def of(self, found: Saving) -> Saving:
        return replace(found, rows=self.own(found.rows))


def total(parts: Iterable[Part], name: str) -> Any:
    return sum(row[name] for part in parts for row in part.rows)


def together(savings: Iterable[Saving]) -> Saving:
    listed = list(savings)
    return replace(listed[0], rows=[row for each in listed for row in each.rows])


@dataclass(frozen=True)
class How:
    """The exact change. The `snippet` is one of the `steps`."""

    steps: list[str]
    snippet: str | None = None
    setting: Setting | None = None

    def after(self, *steps: str) -> "How":
        return replace(self, steps=[*steps, *self.steps])


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """An item before it is ranked. `changes` are fields of `Changes`, for each part that they apply to.

    Where the replays cannot make the change itself, they only tell what it shares with others.
    """

    action: str
    title: str
    saved_usd: Decimal
    saved_usd_per_month: Decimal | None
    changes: Mapping[Part, Mapping[str, Any]]
    how: How
    evidence: str
    tradeoff: str
    verify: tuple[str, ...] = ("bill",)
    segment: GroupKey = field(default_factory=dict)
    estimate: bool = False
    replayed: bool = True


Weighed = Proposal | Declined


@dataclass(frozen=True)
class User:
    """`agent` is None for the applications. `alone` says that the ledger has no other user."""

    ledger: Ledger
    agent: Agent | None
    parts: list[Part]
    alone: bool

    @property
    def rows(self) -> list[Row]:
        return [row for part in self.parts for row in part.rows]

    @property
    def version(self) -> str | None:
        """The release that sent the latest request."""
        known = [row for row in self.rows if row["client_version"]]
        return max(known, key=lambda row: row["version_time"] or datetime.min)["client_version"] if known else None

    def replay(self, **changes: Any) -> dict[Part, Saving]:
        found = saving(self.ledger, Changes(**changes))
        return {part: part.of(found) for part in self.parts}

    def paying(self, savings: Mapping[Part, Saving]) -> dict[Part, Saving]:
        """The parts in which a change pays, and has not ceased to."""
        return {
            part: each
            for part, each in savings.items()
            if each.saved_usd > total([part], "cost_usd") * _WORTHWHILE_SHARE
            and not last_day_if_over(each, LEAST_SHARE)
        }

    def propose(self, savings: Mapping[Part, Saving], title: str, changes: Any, **fields: Any) -> Proposal:
        """A proposal for these parts. `changes` holds for them all, unless it is given by part."""
        found, parts = together(savings.values()), list(savings)
        own = parts[0].segment if len(parts) == 1 else {}
        inferred = total(parts, "unchained_requests") * 10 > total(parts, "requests")
        return Proposal(
            title=title + self.where(parts),
            saved_usd=found.saved_usd,
            saved_usd_per_month=found.saved_usd_per_month,
            changes=changes if changes.keys() <= set(parts) and changes else dict.fromkeys(parts, changes),
            segment=own | fields.pop("segment", {}),
            estimate=fields.pop("estimate", inferred),
            **fields,
        )

    def where(self, parts: list[Part]) -> str:
        """` (project shop)`, or nothing where the parts are all there is."""
        if self.agent or len(parts) == len(self.parts):
            return "" if self.alone else f" ({self.agent.name if self.agent else 'applications'})"
        names = [value or "(none)" for part in parts for value in part.segment.values()]
        kind = next(name for part in self.parts for name in part.segment)
        named = [f"{kind}{'s' if names[1:] else ''} {first_few(names, 3)}"] if names else []
        smaller = [f"the smaller {kind}s"] if len(names) < len(parts) else []
        return f" ({' and '.join([*named, *smaller])})"

    def decline(self, action: str, reason: str) -> Declined:
        who = self.agent.name if self.agent else "Applications"
        return Declined(action, reason if self.alone else f"{who}: {reason}")

    def too_little(self, action: str, what: str, savings: Iterable[Saving]) -> Declined:
        """Why none of these is `paying`."""
        listed = list(savings)
        if over := [
            (day, each) for each in listed if each.saved_usd > 0 and (day := last_day_if_over(each, LEAST_SHARE))
        ]:
            saved, last = money(sum(each.saved_usd for _, each in over)), max(day for day, _ in over)
            return self.decline(action, f"{what} would have saved {saved}, but next to nothing after {last}.")
        usd = sum((each.saved_usd for each in listed), Decimal(0))
        outcome = f"cost {money(-usd)} more" if usd < 0 else f"saved only {money(usd)}" if usd else "saved nothing"
        return self.decline(action, f"{what} would have {outcome}.")

    def offers(self, action: str) -> list[Offer]:
        """The agent's settings for an action that its release has."""
        known = self.agent.settings if self.agent else []
        return [offer for offer in known if offer.action == action and offer.is_in(self.version)]

    def by_setting(self, offer: Offer, **values: object) -> How:
        assert self.agent
        setting = self.agent.setting(offer, **values)
        if setting.value is None:
            return How([f"Take {setting.key} out of {setting.file}."], None, setting)
        snippet = as_written(setting)
        needs = f" It needs release {offer.since}." if offer.since and not self.version else ""
        doubt = "" if offer.verified else " This setting is known only from other projects' use of it."
        steps = [f"Add this to {setting.file}:", snippet, f"{offer.then or ''}{needs}{doubt}".strip()]
        return How(list(filter(None, steps)), snippet, setting)

    def by_request(self, action: str, parts: Iterable[Part], step: str, **values: object) -> How:
        """A step for an application, with the request field of the model that needs it most, if that is known."""
        apis = [(row, settings().api_of(row["host"], row["model"])) for part in parts for row in part.rows]
        if lifetime := values.get("lifetime"):
            apis = [(row, api) for row, api in apis if not api or lifetime in api.lifetimes]
        symptom = _SYMPTOMS.get(action, "cost_usd")
        row, api = max(apis, key=lambda each: (each[0][symptom] or 0, each[0]["cost_usd"]), default=({}, None))
        if not (api and api.has(action, row["model"])):
            return How([f"{step}."])
        snippet = filled(api.snippets[action], **values)
        otherwise = [filled(api.otherwise[action], **values)] if action in api.otherwise else []
        return How([f"{step}. In {api.name}:", snippet, *otherwise], snippet)


def users_of(ledger: Ledger) -> list[User]:
    """Applications are told apart by team or, with no teams, by project."""
    by = ("format", "project", *(["team"] if "team" in ledger.tags else []))
    ledger = ledger.select(by=by)
    by_agent: dict[str | None, list[Row]] = defaultdict(list)
    for row in sorted(ledger.rows("user_facts"), key=lambda row: (-row["cost_usd"], str(row))):
        agent = settings().agent_of(row["group_key"][0])
        by_agent[agent.name if agent else None].append(row)
    return [
        User(
            ledger,
            settings().agent_of(rows[0]["group_key"][0]),
            [Part({}, rows)] if name else _applications(rows, by),
            len(by_agent) == 1,
        )
        for name, rows in by_agent.items()
    ]


def _applications(rows: list[Row], by: tuple[str, ...]) -> list[Part]:
    at = 2 if len({tuple(row["group_key"][2:]) for row in rows}) > 1 else 1
    named: dict[str | None, list[Row]] = defaultdict(list)
    for row in rows:
        named[row["group_key"][at]].append(row)
    parts = [Part({by[at]: value} if len(named) > 1 else {}, own) for value, own in named.items()]
    least = total(parts, "cost_usd") * LEAST_SHARE
    small = [part for part in parts if total([part], "cost_usd") < least]
    if len(small) < 2:
        return parts
    return [*(part for part in parts if part not in small), Part({}, [row for part in small for row in part.rows])]
