"""Totals that restate requests, or earlier totals: what is left of them once those are taken off."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from cachecost.formats.agents.declared import cached, sizes
from cachecost.records import Request

_FIELDS = ("cache_read_tokens", "cache_write_tokens", "cache_write_long_tokens", "output_tokens", "bucket_requests")
_MODEL_SUFFIX = re.compile(r"-20\d{6}|\[.*\]")


def _counts(rows: Iterable[Request]) -> list[int]:
    """The sums of uncached tokens and of `_FIELDS`."""
    sums = [0] * (1 + len(_FIELDS))
    for row in rows:
        one = [(row.sent_tokens or 0) - cached(row), *(getattr(row, field) or 0 for field in _FIELDS)]
        one[-1] += 0 if row.request_kind == "bucket" else 1
        sums = [so_far + more for so_far, more in zip(sums, one, strict=True)]
    return sums


def less(whole: Request, parts: list[Request]) -> Iterator[Request]:
    """The sum without its parts, unless no input is left."""
    if not parts:
        yield replace(whole)
        return
    uncached, *others = (max(a - b, 0) for a, b in zip(_counts([whole]), _counts(parts), strict=True))
    left = {field: number for field, number in zip(_FIELDS, others, strict=True) if getattr(whole, field) is not None}
    rest = replace(whole, recorded_cost_usd=None, **left)
    rest.sent_tokens, rest.bucket_requests = uncached + cached(rest), rest.bucket_requests or None
    if rest.cache_write_long_tokens:
        rest.cache_write_long_tokens = min(rest.cache_write_long_tokens, rest.cache_write_tokens or 0)
    if rest.sent_tokens:
        yield rest


class RunningTotals:
    """A conversation's totals for each model. Some versions carry them on after a resume, and others start afresh."""

    def __init__(self) -> None:
        self.latest: dict[str | None, Request] = {}
        self.steps: list[Request] = []

    def add(self, totals: list[Request], known: Request) -> list[Request]:
        """What was spent since the totals before. They carry on only if that leaves room for the `known` part of it."""
        now = {each.model: each for each in totals}
        for each in totals:
            each.request_id = f"{each.conversation_id}:{each.model}:{sizes(each)}-{each.output_tokens}"
        ids = [each.request_id for each in self.latest.values()]
        if not totals or ids == [each.request_id for each in totals]:
            return []
        if not (
            all(model in now and _holds([now[model]], [before]) for model, before in self.latest.items())
            and _holds(totals, [*self.latest.values(), known])
        ):
            self.latest = {}
        steps = [
            step
            for each in totals
            for step in less(each, [self.latest[each.model]] if each.model in self.latest else [])
        ]
        self.latest = now
        self.steps += steps
        return steps

    def rising(self) -> Iterator[Request]:
        """The totals as if they had never started afresh."""
        so_far: dict[str | None, list[Request]] = {}
        for step in self.steps:
            so_far[step.model] = [_summed([*so_far.get(step.model, []), step])]
            yield from so_far[step.model]

    def beyond(self, requests: list[Request]) -> Iterator[Request]:
        """The steps, less the requests that stand before the last totals."""
        end = max((each.line for each in self.latest.values()), default=0)
        steps: dict[str | None, list[Request]] = defaultdict(list)
        for step in self.steps:
            steps[step.model].append(step)
        parts: dict[str | None, list[Request]] = defaultdict(list)
        for request in requests if steps else ():
            if request.line <= end:
                parts[_closest(request.model, steps)].append(request)
        for model, own in steps.items():
            yield from less(_summed(own), parts[model]) if parts[model] else own


def _summed(rows: list[Request]) -> Request:
    """The last row, with the counts of them all."""
    last = rows[-1]
    sums = zip(_FIELDS, _counts(rows)[1:], strict=True)
    counts = {field: number for field, number in sums if number or getattr(last, field) is not None}
    return replace(last, sent_tokens=sum(each.sent_tokens or 0 for each in rows), **counts)


def _holds(whole: list[Request], parts: list[Request]) -> bool:
    uncached, read, written, _, output, _ = (a - b for a, b in zip(_counts(whole), _counts(parts), strict=True))
    return min(uncached, read, written, output) >= 0


def _closest(model: str | None, steps: dict[str | None, list[Request]]) -> str | None:
    """A total bears the name that was asked for, as in `claude-opus-5[1m]`, and a reply the one that answered."""
    bare = _MODEL_SUFFIX.sub("", model or "")
    return max(steps, key=lambda name: (name == model, bare in (name or ""), steps[name][-1].sent_tokens))
