"""What to do about misses on a living entry: another release, other habits, or a mended application."""

from collections.abc import Iterator

from cachecost.amounts import counted, money, percent
from cachecost.analysis.advice.pauses import bridges
from cachecost.analysis.advice.settings import Habit, filled, release, settings
from cachecost.analysis.advice.users import How, User, Weighed, total
from cachecost.engine.database import Row
from cachecost.engine.queries import literal

_MENDABLE = ("concurrent", "not_cached", "prefix_changed")
BREAKS = (*_MENDABLE, "unknown")
_IS_BREAK = f"cause in ({', '.join(map(literal, BREAKS))})"
# An event is to blame when a miss follows it this many times as often as any request, and not just once or twice.
_TRIGGER_RATIO = 3
_FEWEST_TRIGGERED = 3
_UNAVOIDABLE = ("new_turn", "client_update", "pruning", "image", "interrupt")
# The first request or two of any traffic write what is read only later.
_FEWEST_UNREAD = 3
BY_WEEK = ("misses", "--by", "week")


def _own_formats(user: User) -> list[str]:
    return sorted({row["group_key"][0] or "" for row in user.rows})


def _worse_releases(user: User) -> list[Row]:
    agent_formats = [name for agent in settings().agents for name in agent.formats]
    rows = user.ledger.rows("worse_releases", agent_formats=agent_formats)
    return [row for row in rows if (row["format"] or "") in _own_formats(user)]


def _is_release(user: User, row: Row) -> str:
    program = "true" if user.agent else f"project is not distinct from {literal(row['project'])}"
    return f"(client_version is not distinct from {literal(row['client_version'])} and {program})"


def client_version(user: User) -> Iterator[Weighed]:
    rows = _worse_releases(user)
    if not rows:
        yield user.decline("client_version", "No release is seen to break the cache more often than the others.")
    for row in rows:
        version, better = row["client_version"], row["better_version"]
        if not row["in_use"]:
            yield user.decline("client_version", f"Release {version} broke the cache often, but is no longer in use.")
            continue
        mended = f"if({_is_release(user, row)} and {_IS_BREAK}, {row['excess_share']}, 0)"
        savings = user.replay(mended=mended)
        if not (paying := user.paying(savings)):
            yield user.too_little("client_version", f"Leaving release {version}", savings.values())
            continue
        move = "Update" if release(better) > release(version) else "Go back"
        yield user.propose(
            paying,
            f"{move} from release {version} to {better}",
            {"mended": mended},
            action="client_version",
            segment={"client_version": version},
            how=_installing(user, version, better),
            evidence=f"{version} missed a living entry on {row['breaks']:,} of {counted(row['chances'], 'turn')}"
            f" ({percent(row['breaks'] / row['chances'])}), and the other releases on {percent(row['other_share'])}.",
            tradeoff=f"You give up whatever else is particular to {version}. Its traffic may also have differed.",
            verify=("misses", "--by", "client_version"),
            estimate=True,
        )


def _installing(user: User, version: str, better: str) -> How:
    if not user.agent:
        return How([f"Deploy {better}, or find what {version} changes early in the prompt with `cachecost diff`."])
    # The ledger's text goes into a shell command only if it is a plain number.
    if user.agent.install and ".".join(map(str, release(better))) == better:
        snippet = filled(user.agent.install, version=better)
        return How(["Install it:", snippet], snippet)
    return How([f"Install release {better}."])


def avoid_trigger(user: User) -> Iterator[Weighed]:
    own = user.ledger
    if not user.alone:
        own = own.select(where=own.selection.where | {"format": _own_formats(user)})
    rows = [
        row
        for row in own.rows("triggers")
        if row["trigger"] not in _UNAVOIDABLE
        and row["lost_usd"]
        and row["misses"] >= _FEWEST_TRIGGERED
        and row["miss_share"] >= row["base_miss_share"] * _TRIGGER_RATIO
    ]
    if not rows:
        yield user.decline("avoid_trigger", "No event that you could avoid stands out before the misses.")
        return
    shares = (f"when {literal(row['trigger'])} then {1 - row['base_miss_share'] / row['miss_share']}" for row in rows)
    mended = f"if({_IS_BREAK}, case trigger {' '.join(shares)} else 0 end, 0)"
    savings = user.replay(mended=mended)
    names = ", ".join(_habit(row).events for row in rows)
    if not (paying := user.paying(savings)):
        yield user.too_little("avoid_trigger", f"Avoiding {names}", savings.values())
        return
    rates = ", ".join(f"{row['misses']:,} of {row['requests']:,} {_habit(row).events}" for row in rows)
    yield user.propose(
        paying,
        f"Avoid what sets off misses: {names}",
        {"mended": mended},
        action="avoid_trigger",
        segment={"trigger": rows[0]["trigger"]},
        how=How([_habit(row).step for row in rows]),
        evidence=f"A miss followed {rates}, against {percent(rows[0]['base_miss_share'])} of all requests.",
        tradeoff="It takes a habit. These are associations, and the saving is that of avoiding every one.",
        verify=BY_WEEK,
        estimate=True,
    )


def _habit(trigger: Row) -> Habit:
    name = trigger["trigger"]
    step = f"Find what {name} changes in the prompt, and let running conversations keep theirs."
    return settings().habits.get(name, Habit(f"{name} events", step))


def add_mark(user: User) -> Iterator[Weighed]:
    if user.agent:
        yield user.decline("add_mark", f"{user.agent.name} places its own cache marks.")
        return
    cached = total(user.parts, "read_tokens") + total(user.parts, "written_tokens")
    if not cached and not total(user.parts, "not_cached_misses"):
        reason = "Counts do not show whether the prompts begin alike. Given logged request bodies, this command does."
        yield user.decline("add_mark", f"No request read or wrote the cache. {reason}")
        return
    step = "Put a cache mark on the last block that the next request keeps, and move it on with every turn"
    yield from _mending(
        user,
        "not_cached",
        "add_mark",
        "Mark the end of the prompt for caching",
        step,
        evidence="continued a prompt that had not been written to the cache",
        tradeoff="New tokens are then written at a premium, which the saving allows for.",
    )


def steady_prefix(user: User) -> Iterator[Weighed]:
    """Counts show that something moves, and only request bodies show what."""
    if user.agent:
        yield user.decline("move_block", f"{user.agent.name} lays out its own prompt.")
        return
    step = (
        "Move clocks, ids and whatever else changes behind the last cache mark, and only append to the history."
        " Given a log from `cachecost record`, `cachecost advise` names the block"
    )
    yield from _mending(
        user,
        "prefix_changed",
        "move_block",
        "Find what changes early in the prompt, and move it to the end",
        step,
        evidence="missed a living entry after a change in the prompt",
        tradeoff="The saving is that of mending every such miss. Some edits of a history may be meant.",
        estimate=True,
    )


def steady_history(user: User) -> Iterator[Weighed]:
    """For bodies that show a history being cut or edited, which no order of blocks mends."""
    yield from _mending(
        user,
        "prefix_changed",
        "move_block",
        "Only append to the history",
        "Send earlier messages unchanged. If the history must be cut, cut much of it at once, and seldom",
        evidence="missed a living entry after a change in the prompt",
        tradeoff="The saving is that of mending them all, but each cut still misses, and a longer history costs more.",
        estimate=True,
    )


def warm_first(user: User) -> Iterator[Weighed]:
    if not user.agent and total(user.parts, "concurrent_misses"):
        yield from _mending(
            user,
            "concurrent",
            "warm_first",
            "Send one request ahead of those that share its prompt",
            "Send the first request alone, and the others once its response has begun",
            evidence="came before the entry could be read",
            tradeoff="The others wait for the first token of the first.",
        )


def _mending(
    user: User, cause: str, action: str, title: str, step: str, evidence: str, **fields: object
) -> Iterator[Weighed]:
    if not total(user.parts, f"{cause}_misses"):
        yield user.decline(action, f"No miss has the cause {cause}.")
        return
    # A release that is to blame for its breaks has an item of its own.
    blamed = _worse_releases(user) if cause == "prefix_changed" else []
    mended = " and not ".join([f"cause = {literal(cause)}", *(_is_release(user, row) for row in blamed)])
    others = f" outside release {', '.join(row['client_version'] for row in blamed)}" if blamed else ""
    savings = user.replay(mended=mended)
    if not (paying := user.paying(savings)):
        yield user.too_little(action, f"Mending every {cause} miss{others}", savings.values())
        return
    misses, lost = total(paying, f"{cause}_misses"), total(paying, f"{cause}_usd")
    yield user.propose(
        paying,
        title,
        {"mended": mended},
        action=action,
        how=user.by_request(action, paying, step),
        evidence=f"{counted(misses, 'request')} {evidence}, and lost {money(lost)}."
        + (f" The saving is for those{others}." if others else ""),
        verify=BY_WEEK,
        **fields,
    )


def cache_key(user: User) -> Iterator[Weighed]:
    """Counts cannot tell how many unexplained misses anything would mend, so this is never priced."""
    if (misses := total(user.parts, "unknown_misses")) and not user.agent:
        yield user.decline(
            "cache_key",
            f"{counted(misses, 'request')} missed for no known cause, and lost"
            f" {money(total(user.parts, 'unknown_usd'))}. A stable cache key or session id may help, which no replay"
            " can show. Logged request bodies would show whether the prompt changes.",
        )


def drop_mark(user: User) -> Iterator[Weighed]:
    """For an application that pays to write what it never reads, and gains less by mending or bridging its misses."""
    wasteful = [
        part
        for part in ([] if user.agent else user.parts)
        if total([part], "requests") >= _FEWEST_UNREAD
        and -total([part], "saved_usd") > sum(total([part], f"{cause}_usd") for cause in _MENDABLE)
    ]
    if not wasteful:
        return
    dropped, bridged = user.replay(uncached=True), bridges(user)
    best = {
        part: dropped[part]
        for part in wasteful
        if all(each[part].saved_usd <= dropped[part].saved_usd for each in bridged)
    }
    if paying := user.paying(best):
        read, written = total(paying, "read_tokens"), total(paying, "written_tokens")
        step = "Take the cache marks off, or keep one only on a front that other requests share"
        yield user.propose(
            paying,
            "Stop paying to write a cache that is not read",
            {"uncached": True},
            action="drop_mark",
            how=user.by_request("drop_mark", paying, step),
            evidence=f"{written:,} tokens were written at a premium, and {read:,} were read.",
            tradeoff="If a clock or an id at the top is what keeps requests apart, moving it saves more.",
            estimate=False,
        )
