"""One run of the gate, over whatever the ledgers hold: counts, request bodies, or both."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from msgspec.structs import replace

from cachecost.amounts import counted
from cachecost.analysis.bodies.common import truncation_notices
from cachecost.analysis.bodies.layout import lay_out
from cachecost.analysis.bodies.losses import Losses, measure_losses
from cachecost.analysis.gate.blocks import budget_outcomes, moving_blocks, moving_outcomes
from cachecost.analysis.gate.cautions import SHARED_DEFECT, shared_blocks
from cachecost.analysis.gate.check import Judgement, check
from cachecost.analysis.gate.lost_share import LostShare, moving_places
from cachecost.analysis.gate.unread import too_much, unread_bodies
from cachecost.errors import CachecostError
from cachecost.gate_config import Gate
from cachecost.labels import hashed
from cachecost.ledger.body_log import BodyLog
from cachecost.ledger.ledger import Ledger
from cachecost.results.baseline import Baseline
from cachecost.results.bodies import Layout
from cachecost.results.check import Caution, Check, Test, Unread
from cachecost.results.common import Notice


def run_gate(
    open_ledger: Callable[[], AbstractContextManager[Ledger]],
    log: BodyLog | None,
    gate: Gate,
    baseline: Baseline | None,
    *,
    saving: bool,
    on_cluster: bool = False,
) -> tuple[Check, Baseline]:
    """The result, and the ledgers' own baseline."""
    compares = bool(baseline or gate.against)
    if not (gate.rules() or compares or saving or log):
        raise CachecostError(
            "there is nothing to check",
            "Give a limit such as --min-reuse 90%, or --baseline FILE, or --days 7 --against previous.",
        )
    layout = lay_out(log, log.options.config.layout, False) if log else None
    judgement, overview, own = Judgement(), None, Baseline()
    # A baseline of bodies alone has no counts to hold this run's against.
    counts_baseline = None if layout and baseline and baseline.traffic is None else baseline
    if log is None or not log.is_everything or log.answered_rows * 2 >= log.selected_rows or gate.rules():
        with open_ledger() as ledger:
            judgement, overview, own = check(ledger, gate, counts_baseline, saving, on_cluster)
    elif compares:
        judgement.notices.append(Notice("bodies_only", "The log has no cache counts, so only its bodies were judged."))
    if log and layout:
        losses = measure_losses(log) if saving or not overview or (baseline and not counts_baseline) else None
        own = replace(own, moving_blocks=_moving_names(layout, losses), prompts=losses and losses.summary())
        if gate.against:
            baseline = _previous_bodies(log, with_losses=not overview)
        # With no counts, the bodies are all there is to judge.
        if not overview:
            _require_whole(judgement, log, layout)
            reference = baseline or (own if saving else None)
            _judge_bodies(judgement, layout, losses, reference, gate)
            if reference is own:
                judgement.cautions = list(map(_saved_as_usual, judgement.cautions))
        elif baseline and baseline.moving_blocks is not None:
            _judge_bodies(judgement, layout, None if counts_baseline else losses, baseline, gate)
        elif not (compares or saving or gate.rules()):
            _judge_bodies(judgement, layout, measure_losses(log, heed_counts=True), None, gate)
        judgement.add(budget_outcomes(layout, log.options.config.layout))
        judgement.notices += truncation_notices(log) if overview else layout.notices
    result = judgement.result(overview)
    return (replace(result, input=layout.input) if layout and not overview else result), own


def _saved_as_usual(caution: Caution) -> Caution:
    """With no earlier baseline there is only one side."""
    fault = caution.message.replace("Both sides have", "This run has", 1)
    return Caution(caution.kind, f"{fault} The baseline takes that as usual, so mend it first and save again.")


def _require_whole(judgement: Judgement, log: BodyLog, layout: Layout) -> None:
    unread = unread_bodies(log)
    if log.truncated_rows:
        message = f"{counted(log.truncated_rows, 'request')} had a truncated body"
        unread.append(Unread(kind="cut", source=None, share=log.truncated_rows / layout.requests, message=message))
    if reason := too_much(unread):
        judgement.tests.append(Test("ledger", "inconclusive", reason))


def _judge_bodies(
    judgement: Judgement, layout: Layout, losses: Losses | None, baseline: Baseline | None, gate: Gate
) -> None:
    known, prompts = (baseline.moving_blocks or [], baseline.prompts) if baseline else ([], None)
    if not any(each.kind == SHARED_DEFECT for each in judgement.cautions):
        hashes = set(map(hashed, known))
        judgement.cautions += shared_blocks([each for each in moving_blocks(layout) if hashed(each.block) in hashes])
    if losses is None or (baseline and not prompts):
        judgement.add(moving_outcomes(layout, known))
        if losses:
            message = (
                "The baseline does not say how much of its prompts was lost, so only blocks were judged. Save anew."
            )
            judgement.notices.append(Notice("not_judged", message))
        return
    share = LostShare(losses, prompts, gate.min_extra_cost_share, len(set(known)))
    blocks = list(moving_outcomes(layout, known, share.known_blocks))
    judgement.add([*blocks, *share.outcomes(any(finding for _, finding in blocks))])
    judgement.notices += share.notices()
    if not judgement.cautions and prompts and prompts.has_clock and losses.clock:
        message = f"Both sides have a clock in the cached text, at {losses.clock}. Each tick loses all that follows it."
        judgement.cautions.append(Caution(SHARED_DEFECT, message))
    judgement.detectable_rise = min(filter(None, (judgement.detectable_rise, share.detectable_rise)), default=None)


def _moving_names(layout: Layout, losses: Losses | None) -> list[str]:
    return sorted({each.block for each in moving_blocks(layout)}) or (moving_places(losses) if losses else [])


def _previous_bodies(log: BodyLog, with_losses: bool) -> Baseline | None:
    window = log.window.previous(log.options.now.astimezone(log.window.zone).date())
    earlier = BodyLog(log.files, log.options, log.scratch, window)
    try:
        layout = lay_out(earlier, log.options.config.layout, False)
    except CachecostError:
        return None
    losses = measure_losses(earlier) if with_losses else None
    # Between two windows of real traffic, only what was lost counts.
    prompts = replace(losses.summary(), clocks=None, tool_orders={}) if losses else None
    return Baseline(moving_blocks=_moving_names(layout, losses), prompts=prompts)
