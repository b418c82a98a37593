"""How the traffic itself differs from a baseline's. These move the reuse share, and pass."""

from collections.abc import Iterator

from cachecost.amounts import percent
from cachecost.results.baseline import Traffic
from cachecost.results.check import Change

_NOTABLE_RATIO = 1.25
_NOTABLE_SHARE = 0.1
_NOTABLE_PRICE_RATIO = 1.02


def traffic_changes(before: Traffic, after: Traffic) -> Iterator[Change]:
    was, now = (side.requests / max(side.conversations, 1) for side in (before, after))
    if _differ(was, now, _NOTABLE_RATIO):
        word = "shorter" if now < was else "longer"
        yield Change("conversation_length", was, now, f"Conversations are {word}: {now:.1f} requests, from {was:.1f}.")
    was, now = (side.idle_misses / max(side.turns, 1) for side in (before, after))
    if _differ(was, now, _NOTABLE_RATIO) and abs(now - was) >= 0.01:
        word = "commoner" if now > was else "rarer"
        message = f"Pauses that outlast the cache are {word}: {percent(now)} of turns, from {percent(was)}."
        yield Change("pauses", was, now, message)
    for model in sorted(before.models.keys() | after.models.keys()):
        uses = [side.models.get(model) for side in (before, after)]
        was, now = (
            (use.requests if use else 0) / max(sum(each.requests for each in side.models.values()), 1)
            for use, side in zip(uses, (before, after), strict=True)
        )
        if abs(now - was) >= _NOTABLE_SHARE:
            message = f"The mix of models moved: {model} has {percent(now)} of requests, from {percent(was)}."
            yield Change("model_mix", was, now, message)
        was, now = ((use.input_rate or 0) if use else 0 for use in uses)
        if was and now and _differ(was, now, _NOTABLE_PRICE_RATIO):
            message = f"The mean input price of {model} is ${now:.3g} per million tokens, from ${was:.3g}."
            yield Change("price", was, now, message)


def _differ(one: float, other: float, ratio: float) -> bool:
    return max(one, other) > min(one, other) * ratio
