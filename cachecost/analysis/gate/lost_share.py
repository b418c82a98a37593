"""The test for requests with no responses: no more of the prompt is lost than in the baseline.

What two requests share and the later cannot read is lost. The run fails when:

- the lost share of all that was sent rises by 2 points, beyond a quarter more of a known loss (with no baseline, when
  it passes 20%);
- a lifetime is shorter than the baseline's, and the run's pauses lose 2% by that;
- the run is too quick to have pauses or ticks, and has a shorter lifetime or a new clock in its cached text;
- such a run, whose replies are too short for their share to tell, loses its history in a fifth of its turns for a
  reason that the baseline does not have;
- it has more clocks than a saved baseline that has one, or that baseline's tools in another order.

New wording, one release during the run and a wrap-up of the history pass.
"""

from collections import Counter
from collections.abc import Iterator

from cachecost.amounts import counted, percent
from cachecost.analysis.bodies.losses import Losses
from cachecost.analysis.gate.power import rounded_up
from cachecost.results.baseline import Prompts
from cachecost.results.check import Finding, Test
from cachecost.results.common import Notice

TEST = "share of the prompt lost"
# A lost token costs about ten reads, so this much adds some 10% to the cost of a cache that works.
_LEAST_RISE = 0.02
# With no baseline, what every application loses has to pass.
_LEAST_RISE_ALONE = 0.2
# A known loss grows with the length of the script's messages.
_KNOWN_LOSS_GROWTH = 1.25
_LOST_HISTORY_SHARE = 0.2
# What the test of moving blocks names, and by its place.
_BLOCK_REASONS = ("tools", "system", "clock")
_WORDS = {
    "missing": "Requests have no cache mark",
    "misplaced": "No cache mark closes the text that the next request sends again",
    "out_of_order": "A 1h mark follows a 5m mark, which the provider refuses",
    "too_many": "There are more marks than the provider takes",
    "no_effect": "Marks were sent, but nothing was read or written, so a gateway probably drops them",
    "clock": "A clock ticks",
    "id": "An id changes",
    "counter": "A number changes",
    "text": "The system prompt changes",
    "replaced_passages": "Passages are replaced",
    "reordered_tools": "The tools change their order",
    "reordered_keys": "Keys change their order",
    "tools_changed": "A tool's definition changes",
    "dropped_tool": "A tool is dropped",
    "added_tool": "A tool is added",
    "setting": "A setting changes",
    "cache_key": "The cache key changes",
    "edited_history": "Earlier messages are rewritten",
    "sliding_window": "A sliding window drops the oldest messages",
    "signed_link": "A link is signed anew",
}
_SUMMARIES = {
    "clock": "The cached text has a new clock.",
    "lifetime": "A lifetime is shorter.",
    "order": "The tools have another order.",
}
_HISTORY = "The history is paid for again, turn after turn."


def moving_places(losses: Losses) -> list[str]:
    """Where a block moves that holds up too short a history for `layout` to name it."""
    lost = Counter({loss: turns for loss, turns in losses.lost_histories.items() if loss[0] in _BLOCK_REASONS})
    return [place for (_, _, place), _ in lost.most_common(1)] if _is_often(lost.total(), losses) else []


def _is_often(turns: int, losses: Losses) -> bool:
    """One turn alone may be a release."""
    return losses.quick and turns > max(1, losses.turns * _LOST_HISTORY_SHARE)


class LostShare:
    """This run's losses beside those of the baseline, if there is one, which names `moving` blocks."""

    def __init__(self, losses: Losses, baseline: Prompts | None, min_extra_share: float, moving: int) -> None:
        self.moving = moving
        self.losses, self.now, self.before = losses, losses.summary(), baseline or Prompts()
        self.least = max(_LEAST_RISE if baseline else _LEAST_RISE_ALONE, min_extra_share)
        self.since = f", from {percent(sum(baseline.lost_shares.values()))}" if baseline else ""
        # How often a known clock ticks in a quick run is chance.
        unjudged = "clock" if self.before.has_clock and losses.quick else None
        now, before = (
            {reason: share for reason, share in each.lost_shares.items() if reason != unjudged}
            for each in (self.now, self.before)
        )
        # Beside a large loss there is no room for a quarter more, but what is still read can halve.
        growth = 1 if self.now.read_share * 2 < self.before.read_share else _KNOWN_LOSS_GROWTH
        self.rises = {reason: share - before.get(reason, 0) * growth for reason, share in now.items()}
        self.rise = min(sum(max(each, 0) for each in self.rises.values()), sum(now.values()) - sum(before.values()))

    def outcomes(self, blocks_named: bool) -> Iterator[tuple[Test, Finding | None]]:
        """With `blocks_named`, changes ahead of the messages have their findings already."""
        by_share = list(self._losses())
        found = [*([*by_share, *self._clock()] or self._history()), *self._lifetime()]
        found += [] if blocks_named or any(each[0] == "tools" for each in found) else self._order()
        lost = f"By the provider's rules {percent(sum(self.now.lost_shares.values()))} is lost{self.since}"
        if not found and self.losses.compared:
            yield Test(TEST, "pass", f"{lost}, in {counted(self.losses.requests, 'request')}."), None
        for each in found:
            reason, cause, place, message = each
            if not (blocks_named and reason in _BLOCK_REASONS):
                finding = Finding(
                    test=TEST,
                    segment={},
                    cause=cause,
                    block=place or None,
                    onset=None,
                    extra_usd=None,
                    extra_usd_per_month=None,
                    message=message,
                    command="diff",
                )
                yield Test(TEST, "fail", f"{lost}." if each in by_share else _SUMMARIES.get(reason, _HISTORY)), finding

    @property
    def detectable_rise(self) -> float | None:
        """The share of what is read that a new fault would have to lose. The replay has no chance in it."""
        missing = (self.least - self.rise) * self.losses.sent
        return rounded_up(min(missing / self.losses.read, 1)) if self.losses.read else None

    @property
    def known_blocks(self) -> int:
        """How many moving blocks are not new. New tests may make one of a known loss move often enough to count."""
        if self.rise > self.least:
            return 0
        return max(self.moving, any(self.before.lost_shares.get(reason, 0) > self.least for reason in _BLOCK_REASONS))

    def notices(self) -> Iterator[Notice]:
        if (was := self._dropped_seconds()) and not any(self._lifetime()):
            yield Notice("shorter_lifetime", f"The lifetime of {was // 60} minutes is gone, and few pauses needed it.")

    def _losses(self) -> Iterator[tuple[str, str, str, str]]:
        """(reason, cause, place, message), the largest first."""
        ranked = sorted(self.rises, key=self.rises.__getitem__, reverse=True) if self.rise > self.least else []
        for reason in ranked[:1] + [each for each in ranked[1:] if self.rises[each] > _LEAST_RISE]:
            _, culprit, place = next(loss for loss, _ in self.losses.lost.most_common() if loss[0] == reason)
            was = f", from {percent(self.before.lost_shares.get(reason, 0))}" if self.since else ""
            message = (
                f"{_WORDS[culprit]}{place and f', at {place}'}. That loses"
                f" {percent(self.now.lost_shares[reason])} of the prompts sent{was}."
            )
            yield reason, "not_cached" if reason == "marks" else "prefix_changed", place, message

    def _clock(self) -> Iterator[tuple[str, str, str, str]]:
        place, is_shown = self.losses.clock, any(each[0] == "clock" for each in self._losses())
        if place and self.losses.quick and not (self.before.has_clock or is_shown):
            message = (
                f"A clock stands in the cached text, at {place}. This run was too quick for it to tick on each turn;"
                " in real use it will, and lose all that follows it."
            )
            yield "clock", "prefix_changed", place, message
        elif self.before.has_clock and self.before.clocks is not None and not is_shown:
            places, known = self.losses.several_clocks, max(self.before.clocks, 1)
            if self.losses.sure_clocks > known:
                message = (
                    f"The prompt has {self.losses.sure_clocks} clocks, at {' and '.join(dict.fromkeys(places))},"
                    f" where the baseline has {known}. Each tick of any loses all that follows it."
                )
                yield "clock", "prefix_changed", places[0], message

    def _order(self) -> Iterator[tuple[str, str, str, str]]:
        now = self.now.tool_orders
        if any(now.get(content, order) != order for content, order in self.before.tool_orders.items()):
            message = (
                "The same tools, or their keys, stand in another order than in the baseline. If each process has its"
                " own, as with a set, none reads what another wrote. If it is meant, save anew."
            )
            yield "order", "prefix_changed", "tools", message

    def _history(self) -> Iterator[tuple[str, str, str, str]]:
        losses = self.losses
        # With no moving block, the baseline lost its front only between conversations.
        known = {reason for reason in self.before.lost_shares if self.moving or reason not in _BLOCK_REASONS}
        known |= {"clock"} if self.before.has_clock else set()
        new = Counter({loss: turns for loss, turns in losses.lost_histories.items() if loss[0] not in known})
        if self.since and _is_often(new.total(), losses):
            ((reason, culprit, place), _), *_ = new.most_common()
            message = (
                f"{_WORDS[culprit]}{place and f', at {place}'}. So {new.total():,} of {counted(losses.turns, 'turn')}"
                " pay for their history again, which real replies make far longer."
            )
            yield reason, "not_cached" if reason == "marks" else "prefix_changed", place, message

    def _dropped_seconds(self) -> int:
        """The longest of the baseline's lifetimes that is shorter now."""
        pairs = (
            (self.before.longest_lifetime_seconds, self.now.longest_lifetime_seconds),
            (self.before.last_lifetime_seconds, self.now.last_lifetime_seconds),
        )
        return max((was for was, now in pairs if 0 < now < was), default=0)

    def _lifetime(self) -> Iterator[tuple[str, str, str, str]]:
        if not (was := self._dropped_seconds()):
            return
        gone = f"Entries are no longer kept for {was // 60} minutes."
        share = sum(size for minutes, size in self.losses.expired.items() if minutes * 60 <= was) / self.losses.sent
        if share > self.least:
            yield "lifetime", "expired", "", f"{gone} In this run's pauses that loses {percent(share)} of the prompts."
        elif self.losses.quick:
            yield (
                "lifetime",
                "expired",
                "",
                f"{gone} This run has no pauses to show the loss. If it is meant, save anew.",
            )
