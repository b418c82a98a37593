"""How much of a log's prompts is sent again and not read, by the provider's rules alone. Sizes are in characters."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from cachecost.analysis.bodies.tool_orders import ToolOrders
from cachecost.ledger.body_log import BodyLog
from cachecost.prefix.cache import READY_SECONDS, Cache, Rules, unmarked_seconds
from cachecost.prefix.clocks import TIME_OF_DAY, live_clocks
from cachecost.prefix.difference import Parting, kept_size, parting
from cachecost.prefix.marks import never_arrived, refused
from cachecost.prefix.predecessors import Link, Predecessors
from cachecost.prefix.prompt import DEFAULT_CHARS_PER_TOKEN, Pair, Prompt
from cachecost.results.baseline import Prompts

# A history that shrinks below this share has been wrapped up, which is meant to happen now and then.
_WRAP_UP_SHARE = 2 / 3
# A script that waits for no model is over within this, and is about this short.
_QUICK_SECONDS, _QUICK_REQUESTS = 300, 1000
# A clock with less of the prompt behind it does no harm.
_CLOCK_HOSTAGE_SHARE = 0.1
_AREAS = ("tools", "system", "setting", "messages")
_ODD_TOOLS = ("dropped_tool", "added_tool")
# (reason, culprit, path)
Loss = tuple[str, str, str]


@dataclass
class Losses:
    """`lost` leaves out what expired, which `expired` has by the pause in whole minutes, rounded up.

    `clock` is the path of a clock that would tick on each real turn. A `quick` log's times say nothing of real ones.
    `clocks` is the most that one prompt has, and `sure_clocks` the most that cannot be appointments.
    `several_clocks` has the paths of two or more that each do harm.
    Of the `turns` that carry an unanswered conversation on, `lost_histories` counts those that cannot read it.
    """

    requests: int = 0
    compared: int = 0
    sent: int = 0
    read: int = 0
    lost: Counter[Loss] = field(default_factory=Counter)
    expired: Counter[int] = field(default_factory=Counter)
    lifetimes: Counter[tuple[int, int]] = field(default_factory=Counter)
    turns: int = 0
    lost_histories: Counter[Loss] = field(default_factory=Counter)
    clock: str | None = None
    clocks: int = 0
    sure_clocks: int = 0
    several_clocks: list[str] = field(default_factory=list)
    tools: ToolOrders = field(default_factory=ToolOrders)
    quick: bool = True

    def summary(self) -> Prompts:
        by_reason: Counter[str] = Counter()
        for (reason, _, _), size in self.lost.items():
            by_reason[reason] += size
        longest, last = next((each for each, _ in self.lifetimes.most_common(1)), (0, 0))
        # The least loss stays above zero, so that a baseline knows of it.
        shares = {reason: max(round(size / self.sent, 4), 0.0001) for reason, size in sorted(by_reason.items())}
        return Prompts(
            lost_shares=shares,
            read_share=round(self.read / (self.sent or 1), 4),
            longest_lifetime_seconds=longest,
            last_lifetime_seconds=last,
            has_clock=self.clock is not None,
            clocks=self.clocks,
            tool_orders=self.tools.settled(),
        )


def measure_losses(log: BodyLog, *, heed_counts: bool = False) -> Losses:
    """With `heed_counts`, the provider's counts show marks that a gateway added or dropped."""
    meter, predecessors = _Meter(heed_counts), Predecessors()
    for pair in log.pairs():
        meter.add(pair, predecessors.link(pair), log.rules(pair.model))
    return meter.finished()


class _Meter:
    def __init__(self, heed_counts: bool) -> None:
        self.losses, self.heed_counts = Losses(), heed_counts
        self.timed, self.timeless = Cache(), Cache()
        # By family: the first change of the front, and its losses. If no other follows, it was a release.
        self.releases: dict[int, int | None] = {}
        self.release_losses: dict[int, Counter[Loss]] = defaultdict(Counter)
        self.own_ids: set[int] = set()
        self.pauses: Counter[bool] = Counter()
        self.first_seconds: float | None = None
        self.quick_clock: str | None = None

    def add(self, pair: Pair, link: Link, rules: Rules) -> None:
        prompt, previous, losses = pair.prompt, link.previous, self.losses
        kept, alive = (
            self.timeless.send_prompt(prompt, rules, None),
            self.timed.send_prompt(prompt, rules, pair.seconds),
        )
        if not pair.selected:
            return
        losses.requests += 1
        losses.sent += prompt.size
        if lifetimes := _lifetimes(prompt, rules):
            losses.lifetimes[lifetimes] += prompt.size
        if previous is None or not (link.continues or previous.model == pair.model):
            return
        losses.compared += 1
        gap = self._pause(pair, previous)
        parted = parting(previous.prompt, prompt, same_conversation=link.continues)
        reusable = (
            0 if link.continues and _is_wrap_up(previous.prompt, prompt) else kept_size(previous.prompt, prompt, parted)
        )
        rate = pair.tokens_per_character(1 / DEFAULT_CHARS_PER_TOKEN)
        minimum = rules.minimum_tokens / rate
        if reusable < minimum or (prompt.stateful and not parted.difference):
            return
        losses.tools.add(previous.prompt)
        losses.tools.add(prompt)
        read = kept if prompt.needs_marks or rules.entries_at_ends else max(kept, parted.size)
        if self.heed_counts and pair.cache_counts:
            read = max(read, round(pair.cache_counts[0] / rate))
        void_marks = self._void_marks(pair, rules)
        read = min(read, reusable) if read >= minimum and not void_marks else 0
        losses.read += read
        if read and kept > alive and gap is not None:
            losses.expired[-int(-gap // 60)] += max(read - alive, 0)
        is_turn = link.continues and pair.usage is None and _goes_on(previous.prompt, prompt)
        self._find_clock(pair, link, parted, rules, reusable, read, grows=is_turn and _stores_history(prompt))
        loss = void_marks or _loss(previous.prompt, prompt, parted)
        is_release = self._is_release(link, previous.prompt, prompt, parted)
        losses.turns += is_turn
        if is_turn and reusable > read and _loses_history(prompt, parted):
            losses.lost_histories[loss] += 1
        if reusable > read:
            (self.release_losses[link.family] if is_release and loss[0] != "marks" else losses.lost)[loss] += (
                reusable - read
            )

    def _void_marks(self, pair: Pair, rules: Rules) -> Loss | None:
        parts = pair.prompt.parts
        if pair.usage is None and (problem := refused(pair)):
            return "marks", problem[0], parts[problem[1] or 0].path
        return ("marks", "no_effect", "") if self.heed_counts and never_arrived(pair, rules.minimum_tokens) else None

    def _pause(self, pair: Pair, previous: Pair) -> float | None:
        if pair.seconds is None or previous.seconds is None:
            return None
        self.first_seconds = self.first_seconds or previous.seconds
        gap = pair.seconds - previous.seconds
        self.pauses[gap > READY_SECONDS] += 1
        self.losses.quick = self.losses.quick and pair.seconds - self.first_seconds <= _QUICK_SECONDS
        return gap

    def _is_release(self, link: Link, old: Prompt, new: Prompt, parted: Parting) -> bool:
        found = parted.difference
        if found is None or parted.parts >= max(old.head, new.head):
            return False
        change = hash(tuple(part.digest for each in (old, new) for part in each.parts[: each.head]))
        # New wording may be a number or a date. A time of day, or each conversation's own id, will change again.
        is_first, ticks = link.family not in self.releases, found.kind == "clock" and TIME_OF_DAY.search(found.after)
        if self.releases.setdefault(link.family, change) != change or ticks:
            self.releases[link.family] = None
        if link.continues:
            self.own_ids.discard(link.family)
        elif is_first and found.kind in ("id", "counter"):
            self.own_ids.add(link.family)
        return True

    def _find_clock(
        self, pair: Pair, link: Link, parted: Parting, rules: Rules, reusable: int, read: int, *, grows: bool
    ) -> None:
        """A cached history that `grows` is short in a script, and long in real use, so any clock ahead of it counts."""
        found, prompt = parted.difference, pair.prompt
        least = 0 if grows and (not found or parted.parts < prompt.head) else reusable * _CLOCK_HOSTAGE_SHARE
        clocks = _placed_clocks(pair, rules) if self.losses.requests <= _QUICK_REQUESTS else []
        if clocks:
            self._count_clocks(pair, clocks, reusable, least)
        if found and found.kind == "clock" and TIME_OF_DAY.search(found.after) and reusable - read > least:
            path = prompt.parts[parted.parts].path
            if link.continues:
                self.losses.clock = self.losses.clock or path
            elif pair.timestamp:
                self.quick_clock = path
        elif self.losses.quick and clocks and read - clocks[0][1] > least:
            self.quick_clock = clocks[0][0]

    def _count_clocks(self, pair: Pair, clocks: list[tuple[str, int]], reusable: int, least: float) -> None:
        losses, prompt = self.losses, pair.prompt
        losses.clocks = max(losses.clocks, len(clocks))
        stored_parts = max(prompt.marks, default=-1) + 1 if prompt.needs_marks else len(prompt.parts)
        stored = min(reusable, sum([part.size for part in prompt.parts[:stored_parts]]))
        if len(harmful := [path for path, ahead in clocks if stored - ahead > least]) > 1:
            losses.several_clocks = harmful
            losses.sure_clocks = max(losses.sure_clocks, len([*live_clocks(pair, only_sure=True)]))

    def finished(self) -> Losses:
        losses = self.losses
        for family, lost in self.release_losses.items():
            losses.lost.update(lost if self.releases[family] is None or family in self.own_ids else ())
        losses.quick = losses.quick and self.pauses[True] <= self.pauses[False]
        losses.clock = losses.clock or (self.quick_clock if losses.quick else None)
        return losses


def _placed_clocks(pair: Pair, rules: Rules) -> list[tuple[str, int]]:
    """(path, size of what is read ahead of it) for each of the request's clocks."""
    parts, reads_whole_parts = pair.prompt.parts, pair.prompt.needs_marks or rules.entries_at_ends
    return [
        (parts[index].path, sum([part.size for part in parts[:index]]) + (0 if reads_whole_parts else offset))
        for index, offset in live_clocks(pair)
    ]


def _lifetimes(prompt: Prompt, rules: Rules) -> tuple[int, int] | None:
    """Those of the request's longest-lived entry, and of its last."""
    seconds = [prompt.parts[index].mark_seconds for index in prompt.marks]
    seconds += [] if prompt.needs_marks else [unmarked_seconds(prompt, rules)]
    return (max(seconds), seconds[-1]) if seconds else None


def _loss(old: Prompt, new: Prompt, parted: Parting) -> Loss:
    found, marks = parted.difference, new.marks
    if new.needs_marks and not marks:
        return "marks", "missing", ""
    if found is None:
        return "marks", "misplaced", new.parts[marks[-1]].path if marks else ""
    areas = {old.parts[parted.parts].area, new.parts[parted.parts].area}
    reason = "clock" if found.kind == "clock" else next(filter(areas.__contains__, _AREAS))
    # A path within a schema or a call's arguments has the prompt's own words.
    return reason, found.culprit, found.path if found.finer in _ODD_TOOLS else new.parts[parted.parts].path


def _goes_on(old: Prompt, new: Prompt) -> bool:
    """Whether the later prompt is a next turn, and no retry or other question in the same place."""
    if new.parts[-1].message != old.parts[-1].message:
        return new.parts[-1].message > old.parts[-1].message
    last = old.parts[-1].digest
    return last != new.parts[-1].digest and any(part.digest == last for part in new.parts[new.head :])


def _stores_history(prompt: Prompt) -> bool:
    return not prompt.stateful and (not prompt.needs_marks or max(prompt.marks, default=-1) >= prompt.head)


def _loses_history(prompt: Prompt, parted: Parting) -> bool:
    """All of it, and not just its last messages."""
    if (found := parted.difference) is None:
        return not _stores_history(prompt)
    return parted.parts < prompt.head or found.culprit == "sliding_window"


def _is_wrap_up(old: Prompt, new: Prompt) -> bool:
    is_shorter = new.parts[-1].message < old.parts[-1].message
    return is_shorter and new.history.size < old.history.size * _WRAP_UP_SHARE
