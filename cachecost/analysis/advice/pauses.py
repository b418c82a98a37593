"""What to do about pauses: another lifetime, pings, or a fresh start."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from cachecost.amounts import counted, duration, money, percent
from cachecost.analysis.advice.users import How, Part, User, Weighed, together, total
from cachecost.analysis.replays import PING_SHARE, FreshStart, Saving, compaction
from cachecost.engine.database import Row

_FRESH_START = FreshStart()
DOCUMENTS = "The long prompts are mostly single documents, which a summary would lose."
_FIELDS = {False: "main_seconds", True: "sub_agent_seconds"}
_THREADS = {False: "main threads", True: "sub-agents"}


def _offers(user: User) -> list[Row]:
    return user.ledger.rows("offers", long_pause_seconds=_FRESH_START.after_seconds)


def _unless_undated(user: User, reason: str) -> str:
    return reason if any(row["dated_requests"] for row in _offers(user)) else "No request has a time to replay it by."


def _name(seconds: int) -> str:
    return duration(seconds).replace(" ", "")


def _expiries(parts: list[Part]) -> str:
    misses, lost = total(parts, "expired_misses"), total(parts, "expired_usd")
    if not misses:
        return "No expiry is seen within a conversation, but the front that they share went cold between them."
    return f"{counted(misses, 'request')} came after the entry had expired, and lost {money(lost)}."


def _lifetimes(user: User) -> list[int]:
    return [row["seconds"] for row in _offers(user) if row["seconds"] and row["dated_requests"]]


def bridges(user: User) -> list[dict[Part, Saving]]:
    """What pings save, and each lifetime on offer."""
    lifetimes = (user.replay(main_seconds=seconds, sub_agent_seconds=seconds) for seconds in _lifetimes(user))
    return [user.replay(keep_alive=True), *lifetimes]


def lifetime(user: User) -> Iterator[Weighed]:
    offered = _lifetimes(user)
    if user.agent and not any(each.action == "lifetime" for each in user.agent.settings):
        yield user.decline("lifetime", f"No setting for it is known in {user.agent.name}.")
        return
    if not offered:
        yield user.decline("lifetime", _unless_undated(user, "These models offer no choice of lifetime."))
        return
    replays = {seconds: user.replay(main_seconds=seconds, sub_agent_seconds=seconds) for seconds in offered}
    found = list(_agent_lifetimes(user, replays) if user.agent else _application_lifetimes(user, replays))
    yield from found
    if not found:
        tried = {seconds: together(savings.values()) for seconds, savings in replays.items()}
        best = max(tried, key=lambda seconds: (bool(tried[seconds].saved_usd), tried[seconds].saved_usd))
        yield user.too_little("lifetime", f"The {_name(best)} lifetime", replays[best].values())


def _best_lifetimes(user: User, replays: dict[int, dict[Part, Saving]]) -> Iterator[tuple[Part, bool, int, Saving]]:
    """(part, whether of its sub-agents, seconds, saving), wherever some lifetime pays."""
    for part in user.parts:
        for sub_agents in _FIELDS:
            own = {seconds: savings[part].within(sub_agents=sub_agents) for seconds, savings in replays.items()}
            seconds = max(own, key=lambda each: own[each].saved_usd)
            if user.paying({part: own[seconds]}):
                yield part, sub_agents, seconds, own[seconds]


def _application_lifetimes(user: User, replays: dict[int, dict[Part, Saving]]) -> Iterator[Weighed]:
    by_seconds = defaultdict(list)
    for part, sub_agents, seconds, found in _best_lifetimes(user, replays):
        by_seconds[seconds].append((part, sub_agents, found))
    for seconds, paying in by_seconds.items():
        savings = {part: together(found for other, _, found in paying if other is part) for part, _, _ in paying}
        changes = {part: {_FIELDS[kind]: seconds for other, kind, _ in paying if other is part} for part in savings}
        kinds = {kind for _, kind, _ in paying}
        has_both = {row["sub_agent"] for part in savings for row in replays[seconds][part].rows} == {False, True}
        threads = f" for {_THREADS[kinds.pop()]}" if has_both and len(kinds) == 1 else ""
        step = f"Ask for it in every request{threads}, and on any cache mark"
        how = user.by_request("lifetime", savings, step, lifetime=_name(seconds))
        yield _lifetime_proposal(user, savings, changes, seconds, threads, how)


def _agent_lifetimes(user: User, replays: dict[int, dict[Part, Saving]]) -> Iterator[Weighed]:
    (part,), offers = user.parts, user.offers("lifetime")
    paying = list(_best_lifetimes(user, replays))
    if own := {offer.threads == "sub-agents": offer for offer in offers if offer.threads != "all"}:
        for _, sub_agents, seconds, found in paying:
            how = user.by_setting(own[sub_agents], lifetime=_name(seconds))
            changes = {_FIELDS[sub_agents]: seconds}
            yield _lifetime_proposal(user, {part: found}, changes, seconds, f" for {_THREADS[sub_agents]}", how)
        return
    seconds = max(replays, key=lambda each: replays[each][part].saved_usd)
    offer = next((each for each in offers if each.only == _name(seconds)), None)
    if offer and user.paying(replays[seconds]):
        changes = dict.fromkeys(_FIELDS.values(), seconds)
        yield _lifetime_proposal(user, replays[seconds], changes, seconds, "", user.by_setting(offer))
    elif paying:
        assert user.agent
        needed = next(each.since for each in user.agent.settings if each.action == "lifetime")
        usd = money(together(found for *_, found in paying).saved_usd)
        reason = f"It would have saved {usd}, with a setting that release {user.version} lacks and {needed} has."
        yield user.decline("lifetime", reason)


def _lifetime_proposal(
    user: User, savings: dict[Part, Saving], changes: Any, seconds: int, threads: str, how: How
) -> Weighed:
    parts = list(savings)
    is_long = any(row["long_requests"] for row in together(savings.values()).rows)
    if is_long:
        soon = total(parts, "soon_back_misses")
        evidence = _expiries(parts) + (f" {soon:,} of them came within {duration(seconds)}." if soon else "")
        tradeoff = "Each write costs more, which the saving allows for. It stops paying if the pauses stop."
    else:
        share = percent(total(parts, "long_tokens") / max(total(parts, "written_tokens"), 1))
        evidence = f"{share} of the tokens written paid for the long lifetime, and too few pauses needed it."
        tradeoff = f"A pause of over {duration(seconds)} then costs a whole write, which the saving allows for."
    title = f"Use the {_name(seconds)} cache lifetime{threads}"
    return user.propose(savings, title, changes, action="lifetime", how=how, evidence=evidence, tradeoff=tradeoff)


def keep_alive(user: User) -> Iterator[Weighed]:
    if user.agent:
        yield user.decline("keep_alive", f"Only {user.agent.name} itself could send pings.")
        return
    if not any(row["dated_requests"] and row["unpromised_requests"] < row["requests"] for row in _offers(user)):
        yield user.decline("keep_alive", _unless_undated(user, "These models promise no lifetime to renew."))
        return
    savings = user.replay(keep_alive=True)
    if not (paying := user.paying(savings)):
        none = user.decline("keep_alive", "No number of pings pays for itself.")
        yield user.too_little("keep_alive", "Pings", savings.values()) if together(savings.values()).saved_usd else none
        return
    found = together(paying.values())
    used = {row["lifetime_seconds"] for row in found.rows if row["role"] == "ping"}
    plans = " or ".join(
        f"every {duration(each.lifetime_seconds * PING_SHARE)}, up to {counted(each.pings, 'ping')}"
        + (f", for {duration(each.lifetime_seconds)} entries" if len(used) > 1 else "")
        for each in found.pings
        if each.lifetime_seconds in used
    )
    step = f"While a conversation is idle, send its last request again {plans}, and ask for the shortest reply"
    pings = sum(row["requests"] for row in found.rows if row["role"] == "ping")
    yield user.propose(
        paying,
        "Keep idle conversations warm with pings",
        {"keep_alive": True},
        action="keep_alive",
        how=user.by_request("keep_alive", paying, step),
        evidence=_expiries(list(paying)),
        tradeoff=f"It takes a timer, and {counted(pings, 'more request')}, whose cost the saving allows for.",
    )


def fresh_start(user: User) -> Iterator[Weighed]:
    size, pause = f"{_FRESH_START.above_tokens:,} tokens", duration(_FRESH_START.after_seconds)
    reason = _unless_undated(user, f"No conversation of over {size} went on after a pause of {pause}.")
    none = user.decline("fresh_start", reason)
    if not any(row["longest_paused_tokens"] > _FRESH_START.above_tokens for row in _offers(user)):
        yield none
        return
    if not (savings := summable(user, user.replay(fresh_start=_FRESH_START))):
        yield user.decline("fresh_start", DOCUMENTS)
        return
    if not (paying := user.paying(savings)):
        any_paused = together(savings.values()).fresh_starts
        yield user.too_little("fresh_start", "Compacting before long pauses", savings.values()) if any_paused else none
        return
    command = f"run {user.agent.compact}" if user.agent and user.agent.compact else "replace its history with a summary"
    how = How([f"Before a break of {pause} or more from a conversation of over {size}, {command}, or start a new one."])
    for offer in user.offers("fresh_start")[:1]:
        warned = "If you forget, `cachecost hook` warns you before a prompt goes to a cold cache."
        how = user.by_setting(offer).after(*how.steps, warned)
    pauses = counted(together(paying.values()).fresh_starts, "long break")
    yield user.propose(
        paying,
        "Compact a long conversation before a long break",
        {"fresh_start": _FRESH_START},
        action="fresh_start",
        how=how,
        evidence=f"After {pauses} the cache had expired, and the whole conversation was paid for again."
        " The saving also counts the shorter prompts that follow a summary.",
        tradeoff=summary_tradeoff(user),
        estimate=True,
    )


def summable(user: User, savings: dict[Part, Saving]) -> dict[Part, Saving]:
    """Less the applications whose long prompts are documents. An agent can read a file again."""
    if user.agent:
        return savings
    rows = user.ledger.rows("long_lines", long_tokens=_FRESH_START.above_tokens, pause_seconds=None)

    def are_documents(part: Part) -> bool:
        own = part.own(rows)
        return bool(sum(row["document_tokens"] for row in own) * 2 > sum(row["sent_tokens"] for row in own))

    return {part: each for part, each in savings.items() if not are_documents(part)}


def summary_tradeoff(user: User) -> str:
    tokens = compaction(user.ledger).summary_tokens
    return (
        f"A summary of about {tokens:,} tokens loses detail. The saving allows for writing it, and for files read"
        " again."
    )
