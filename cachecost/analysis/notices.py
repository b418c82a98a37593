"""The caveats that go with a ledger's figures."""

import filecmp
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from cachecost.amounts import counted
from cachecost.catalog.lookup import Catalog
from cachecost.catalog.names import parse_name
from cachecost.catalog.rate_table import PriceKey, unknown_modifiers
from cachecost.engine.database import Row
from cachecost.ledger.ledger import Ledger
from cachecost.ledger.pricing import price_key
from cachecost.ledger.selection import spellings
from cachecost.records import PLACEHOLDERS, UNKNOWN_MODEL
from cachecost.results.common import EXAMPLES, Input, Notice, Pricing, RejectedRow

_COUNTED = {
    "unrecorded_requests": (
        "cache_not_recorded",
        "{} recorded no cache counts: priced as uncached, and left out of the shares.",
    ),
    "assumed_write_requests": (
        "writes_assumed",
        "{} went to a model that bills cache writes unasked, with no write count: unread tokens are priced as writes.",
    ),
    "inferred_write_requests": (
        "writes_assumed",
        "{} recorded no cache writes, or not how long they last: priced by what the ledger's reads show of them.",
    ),
    "undiscounted_requests": (
        "no_read_rate",
        "{} read from the cache of a model with no known read rate: priced at the input rate. Give one with --prices.",
    ),
    "keep_alive_requests": (
        "keep_alive_pings",
        "{} only kept the cache warm: in the cost, but not in the shares or the cost with no reuse.",
    ),
    "undated_requests": ("undated_requests", "{} had no timestamp: counted, at today's prices."),
}


def price_yaml(names: Iterable[str]) -> str:
    """A price file to fill in. It does not load until its rates are numbers."""
    entries = (f"  {json.dumps(name)}: {{input: RATE, read: RATE, output: RATE}}" for name in names)
    hint = "  # If writes cost extra or a lifetime is promised, add  write: {5m: RATE}, lifetime: 5m"
    return "\n".join(["models:  # USD per million tokens", *entries, hint])


def rejected_rows(ledger: Ledger, most: int) -> list[RejectedRow]:
    rows = sorted((row["source"], row["line"], row["problem"]) for row in ledger.rows("rejected_rows", rows=most))
    return [RejectedRow(*row) for row in rows[:most]]


def rejection_notice(read: Input, examples: list[RejectedRow]) -> Notice:
    listed = "".join(f"\n  {row}" for row in examples)
    return Notice("rejected_rows", f"Skipped {read.rejected_rows:,} of {counted(read.seen_rows, 'row')}:{listed}")


def input_notices(ledger: Ledger, read: Input, coverage: list[Row]) -> Iterator[Notice]:
    """What happened while reading. `coverage` has the rows of `coverage.sql`."""
    if read.demo:
        yield Notice("demo", "This is the demo: a synthetic ledger, played through a simulated cache.")
    if read.rejected_rows:
        yield rejection_notice(read, rejected_rows(ledger, EXAMPLES))
    yield from _skipped_files(ledger)
    notes = [f"{each.name}: {note}" for each in ledger.files for note in each.noted("cut")]
    notes += [f"{each.name}: {note}" for each in ledger.files for note in each.noted("assumed") if note != PLACEHOLDERS]
    for note in notes[:EXAMPLES]:
        yield Notice("reading", note)
    selected = {row["source"] for row in coverage if row["selected_rows"]}
    if short := sum(each.name in selected and PLACEHOLDERS in each.noted("assumed") for each in ledger.files):
        message = f"In {counted(short, 'file')} of Claude Code, {PLACEHOLDERS} So is the whole bill."
        yield Notice("output_too_low", message)
    yield from _withheld_fields(ledger)
    for history in (each.name for each in ledger.files if each.parts):
        if kept := sum(row["selected_rows"] for row in coverage if row["source"] == history):
            yield Notice("history", f"{counted(kept, 'request')} came from the history in {history}.")
    yield from _copied_files(ledger, coverage)
    yield from _copies(ledger)
    if ledger.selection.window.bounded and (undated_left_out := sum(row["undated_rows"] for row in coverage)):
        yield Notice(
            "undated_requests",
            f"{counted(undated_left_out, 'request')} had no timestamp: left out of the window.",
        )


def _listed(names: list[str]) -> str:
    return ", ".join(names[:EXAMPLES]) + (", ..." if len(names) > EXAMPLES else "")


def _skipped_files(ledger: Ledger) -> Iterator[Notice]:
    if others := [each.file.label for each in ledger.files if each.noted("no_usage")]:
        yield Notice("skipped_files", f"Found no usage in {counted(len(others), 'file')}: {_listed(others)}")
    if reasons := [reason for each in ledger.files for reason in each.noted("skipped")]:
        examples = "".join(f"\n  {reason}" for reason in reasons[:EXAMPLES])
        yield Notice("skipped_files", f"Could not read {counted(len(reasons), 'file')} that may hold usage:{examples}")


def _withheld_fields(ledger: Ledger) -> Iterator[Notice]:
    """A group or a filter goes by a tag that some files' rows lack for it."""
    for name in dict.fromkeys((*ledger.selection.by, *ledger.selection.where)):
        if files := [each.name for each in ledger.files if not each.parts and spellings(name, each.noted("withheld"))]:
            message = f"{name} holds text or credentials in {_listed(files)}, so those requests have no value for it."
            yield Notice("tag_withheld", message)


def _copies(ledger: Ledger) -> Iterator[Notice]:
    facts = ledger.rows("copy_facts")
    if shared := sum(row["shared_ids"] for row in facts):
        message = f"Rows that share a request id differ ({counted(shared, 'id')}), so each counts as a request."
        yield Notice("reading", message)
    for row in (row for row in facts if row["overlapping_rows"]):
        yield Notice(
            "overlap",
            f"{counted(row['overlapping_rows'], 'row')} repeated those of another file, and did not count again:"
            f" {_listed(row['overlapping_files'])}",
        )
    if sums := ledger.rows("restated_sums"):
        yield Notice(
            "overlap",
            f"{sum(row['tokens'] for row in sums):,} tokens in the sums of {_listed([row['source'] for row in sums])}"
            " also stand in another file, and count once. If they are other traffic, read the files apart.",
        )


def _copied_files(ledger: Ledger, coverage: list[Row]) -> Iterator[Notice]:
    """With neither ids nor times, a copy of a file cannot be told from a second run of a script."""
    by_size = defaultdict(list)
    without_ids = {row["source"] for row in coverage if row["loaded_rows"] > row["rows_with_request_id"]}
    for each in ledger.files:
        if each.name in without_ids and not each.parts and (not each.glance or each.glance.content):
            by_size[each.file.size_bytes, each.glance].append(each.file)
    for one, other, *_ in (files for files in by_size.values() if len(files) > 1):
        # An object's bytes may not be at hand. Its size and its glance, which holds a hash of its start, must do.
        if one.path != other.path and (one.is_object or filecmp.cmp(one.path, other.path, shallow=False)):
            yield Notice(
                "copied_file",
                f"{one.label} and {other.label} are identical and have no request ids: both count.",
            )
            return


def pricing_of(catalog: Catalog, caveats: list[Row]) -> Pricing:
    """From the rows of `caveats.sql`."""
    guessed = 0
    for row in caveats:
        key = price_key(row)
        if (model := catalog.resolve(key.model, key.provider, key.region)) and unknown_modifiers(key, model):
            guessed += row["sent_tokens"]
    sent = sum(row["sent_tokens"] for row in caveats)
    return Pricing(sum(row["unpriced_tokens"] for row in caveats) / sent, guessed / sent)


def _unpriced_name(catalog: Catalog, key: PriceKey) -> str:
    """The name to give a price under: with its host, where the model has a price elsewhere."""
    elsewhere = catalog.resolve(key.model) and not catalog.resolve(key.model, key.provider)
    return parse_name(key.model, key.provider).on_host if elsewhere else key.model


def output_notices(total: Row, caveats: list[Row]) -> Iterator[Notice]:
    """Why the whole bill is unknown or short. A ledger with no output counts at all needs no word."""
    outcome = "the whole bill is unknown" if total["total_usd"] is None else "the whole bill leaves their replies out"
    if (uncounted := sum(row["uncounted_replies"] for row in caveats)) and total["output_tokens"] is not None:
        yield Notice("output_not_recorded", f"{counted(uncounted, 'request')} recorded no output count, so {outcome}.")
    if unrated := [row for row in caveats if row["unrated_replies"]]:
        requests = counted(sum(row["unrated_replies"] for row in unrated), "request")
        names = _listed(list(dict.fromkeys(row["model"] for row in unrated)))
        yield Notice(
            "no_output_rate", f"{requests} have no output rate ({names}), so {outcome}. Give one with --prices."
        )


def pricing_notices(catalog: Catalog, caveats: list[Row]) -> Iterator[Notice]:
    """What the dollars leave out or assume, from the rows of `caveats.sql`."""
    unpriced: Counter[str] = Counter()
    unknown: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    for row in caveats:
        key = price_key(row)
        model = catalog.resolve(key.model, key.provider, key.region)
        totals.update({column: row[column] for column in _COUNTED.keys() & row.keys()})
        if model and not model.writes_unasked:
            totals["assumed_write_requests"] -= row["assumed_write_requests"]
            totals["inferred_write_requests"] += row["assumed_write_requests"]
        if model:
            unknown.update({f"{name} {value}": row["requests"] for name, value in unknown_modifiers(key, model)})
        else:
            unpriced[_unpriced_name(catalog, key)] += row["unpriced_requests"]
    if nameless := unpriced.pop(UNKNOWN_MODEL, 0):
        yield Notice(
            "unpriced_model",
            f"{counted(nameless, 'request')} named no model: tokens count, dollars do not. Try --default-model NAME.",
        )
    if unpriced:
        names = [name for name, _ in unpriced.most_common(20)]
        yield Notice(
            "unpriced_model",
            f"No price is known for {counted(unpriced.total(), 'request')}: tokens count, dollars do not."
            f" Fill this in and give it with --prices FILE:\n{price_yaml(names)}",
        )
    if unknown:
        listed = ", ".join(f"{name} ({counted(number, 'request')})" for name, number in unknown.most_common(EXAMPLES))
        yield Notice("unknown_multiplier", f"No multiplier is known for {listed}: priced at the standard rate.")
    for column, (code, message) in _COUNTED.items():
        if number := totals[column]:
            yield Notice(code, message.format(counted(number, "request")))
    if buckets := sum(row["buckets"] for row in caveats):
        yield Notice(
            "totals_only",
            f"{counted(buckets, 'row')} held totals, not single requests. They are in the tokens, the share and the"
            " costs, but cannot give requests that reused 99% or more, large requests or misses.",
        )
