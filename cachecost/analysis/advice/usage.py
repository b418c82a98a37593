"""What to do about a bill that no miss explains: shorter conversations, and the standard tier."""

from collections.abc import Iterator
from decimal import Decimal

from cachecost.amounts import counted, number
from cachecost.analysis.advice.pauses import DOCUMENTS, summable, summary_tradeoff
from cachecost.analysis.advice.users import How, Part, User, Weighed, together, total
from cachecost.analysis.replays import Saving

# No agent takes a lower limit than the first.
_LIMITS_TOKENS = (100_000, 150_000, 200_000, 300_000, 500_000)
# A lower limit nearly always saves more, and loses more. The highest that keeps this share of the saving is advised.
_KEPT_SHARE = Decimal("0.75")


def wrap_up(user: User) -> Iterator[Weighed]:
    longest = max(row["longest_tokens"] for row in user.rows)
    tried: dict[int, dict[Part, Saving]] = {}
    saved: dict[int, Decimal] = {}
    for tokens in (each for each in _LIMITS_TOKENS if each < longest):
        tried[tokens] = summable(user, user.replay(wrap_up_tokens=tokens))
        if not tried[tokens]:
            yield user.decline("wrap_up", DOCUMENTS)
            return
        saved[tokens] = sum((each.saved_usd for each in user.paying(tried[tokens]).values()), Decimal(0))
        if saved[tokens] < max(saved.values()) * _KEPT_SHARE:
            break
    if not tried:
        yield user.decline("wrap_up", f"No prompt was longer than {_LIMITS_TOKENS[0]:,} tokens.")
        return
    if not any(saved.values()):
        yield user.too_little("wrap_up", f"Compacting at {min(tried):,} tokens", tried[min(tried)].values())
        return
    tokens = max(each for each in saved if saved[each] >= max(saved.values()) * _KEPT_SHARE)
    paying = user.paying(tried[tokens])
    average = total(paying, "sent_tokens") / total(paying, "requests")
    longest = max(row["longest_tokens"] for part in paying for row in part.rows)
    yield user.propose(
        paying,
        f"Compact conversations at {tokens:,} tokens",
        {"wrap_up_tokens": tokens},
        action="wrap_up",
        how=_compacting(user, list(paying), tokens, longest),
        evidence=f"Prompts averaged {number(average)} tokens and reached {longest:,}, and every turn pays for them."
        f" This limit would have compacted {counted(together(paying.values()).wrap_ups, 'time')}.",
        tradeoff=summary_tradeoff(user),
        estimate=True,
    )


def _compacting(user: User, parts: list[Part], tokens: int, longest_tokens: int) -> How:
    if not user.agent:
        step = f"Replace the history with a summary once a prompt passes {tokens:,} tokens"
        return user.by_request("wrap_up", parts, step, tokens=tokens)
    for offer in user.offers("wrap_up")[:1]:
        context = next((each for each in user.agent.context_tokens if each >= longest_tokens), longest_tokens)
        share = round(tokens / context, 2)
        window = tokens + user.agent.reserved_tokens
        return user.by_setting(offer, tokens=tokens, window=window, share=share, percent=round(share * 100))
    command = f"run {user.agent.compact}" if user.agent.compact else f"have {user.agent.name} summarise it"
    return How([f"Once a conversation passes {tokens:,} tokens, {command}, or start a new one."])


def service_tier(user: User) -> Iterator[Weighed]:
    if not total(user.parts, "faster_requests"):
        yield user.decline("service_tier", "No request paid for a faster tier than the standard one.")
        return
    savings = user.replay(standard_tier=True)
    if not (paying := user.paying(savings)):
        yield user.too_little("service_tier", "The standard tier", savings.values())
        return
    if offers := user.offers("service_tier"):
        how = user.by_setting(offers[0])
    elif user.agent:
        how = How(["Turn its fast or priority mode off."])
    else:
        how = user.by_request("service_tier", paying, "Send requests that nobody waits for at the standard tier")
    faster, requests = total(paying, "faster_requests"), total(paying, "requests")
    yield user.propose(
        paying,
        "Use the standard speed",
        {"standard_tier": True},
        action="service_tier",
        how=how,
        evidence=f"{faster:,} of {counted(requests, 'request')} paid for the fast or priority tier.",
        tradeoff="The same model replies more slowly.",
        estimate=False,
    )
