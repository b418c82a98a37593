"""Anthropic's and OpenAI's usage reports: totals for each time bucket, not single requests."""

from collections.abc import Iterator

from cachecost.counts import MEDIA_TAGS
from cachecost.errors import BadRowError
from cachecost.formats.files import Record
from cachecost.formats.media import mark_media, note_media
from cachecost.formats.source import Rows, Source
from cachecost.formats.usage import window_tier
from cachecost.formats.values import count, mapping, nonzero, objects, text, total
from cachecost.records import Request

NAME = "usage-report"
COUNTING = "totals by time bucket; Anthropic's input leaves out the cache, OpenAI's includes it"

_TAGS = ("context_window", "workspace_id", "api_key_id", "user_id", "account_id", "product", "rbac_group_id")


def matches(record: Record) -> bool:
    if isinstance(record.get("results"), list):
        return bool(record.keys() & {"starting_at", "start_time"})
    return bool(record.keys() & {"starting_at", "actor"}) and "uncached_input_tokens" in _flat(record)


def _flat(row: Record) -> Record:
    """A row of Anthropic's analytics, whose dimensions and counts may stand in objects of their own."""
    flat = {
        name.removeprefix("usage.").removeprefix("group.").removeprefix("actor."): each for name, each in row.items()
    }
    return mapping(row, "actor") | flat | mapping(row, "group") | mapping(row, "usage")


def read(source: Source) -> Iterator[Request]:
    def results() -> Rows:
        page = None
        for line, bucket in source.rows():
            if isinstance(bucket, BadRowError) or not matches(bucket):
                yield line, bucket if isinstance(bucket, BadRowError) else BadRowError("not a time bucket")
                continue
            times = {
                "start": nonzero(bucket, "starting_at", "start_time"),
                "end": nonzero(bucket, "ending_at", "end_time"),
            }
            if page is not source.envelope:
                page = source.envelope
                note_page(page, source)
            found = objects(bucket, "results") if "results" in bucket else [_flat(bucket)]
            yield from ((line, result | times) for result in found)

    source.note("each row of a provider's usage report sums a period", "sums")
    return source.each(lambda result: _parse(result, source), results())


def note_page(page: Record, source: Source) -> None:
    """Pages of buckets follow one another in time. Those of flat rows share one period, so only the last is known."""
    rows = objects(page, "data")
    if rows and "results" in rows[0]:
        starts = [text(row, "starting_at", "start_time") or "" for row in rows]
        ends = [text(row, "ending_at", "end_time") or "" for row in rows]
        source.note(f"the page that starts at {min(starts)}.", "page")
        wanted = f"the page that starts at {max(ends)}."
    else:
        wanted = "the last page."
        if page.get("has_more") is False:
            source.note(wanted, "page")
    if page.get("has_more") is True:
        source.note(f"the report is incomplete: has_more is true, and no file holds {wanted}", "cut")


def _parse(result: Record, source: Source) -> Iterator[Request]:
    if "amount" in result or not (text(result, "object") or "completions.result").endswith("completions.result"):
        source.note("only reports of message or completion usage are read; its other results were left out.")
        return
    reads = count(result, "cache_read_input_tokens", "input_cached_tokens")
    long = count(result, "cache_creation.ephemeral_1h_input_tokens", "input_cache_write_12h_tokens")
    short = count(result, "cache_creation.ephemeral_5m_input_tokens", "input_cache_write_30m_tokens")
    writes = count(result, "input_cache_write_tokens", "cache_creation_input_tokens")
    writes = total(short, long) if writes is None else writes
    apart = count(result, "uncached_input_tokens")
    sent = count(result, "input_tokens") if apart is None else total(apart, reads, writes)
    if sent == 0:
        return
    dimensions = sorted(f"{name}={value}" for name, value in result.items() if isinstance(value, str | bool))
    if result.get("rbac_group_id"):
        source.note("it is grouped by rbac_group_id, so a member of several groups counts in each.")
    tier = "batch" if text(result, "batch") == "true" else text(result, "service_tier")
    request = Request(
        timestamp=result["start"],
        model=text(result, "model") or source.unnamed_model,
        service_tier=window_tier(text(result, "completion_window")) or tier,
        speed=text(result, "speed"),
        region=text(result, "inference_geo"),
        sent_tokens=sent,
        cache_read_tokens=reads,
        cache_write_tokens=writes,
        cache_write_long_tokens=long,
        output_tokens=count(result, "output_tokens"),
        # Pages and repeated downloads overlap.
        request_id="|".join(dimensions),
        project=text(result, "project_id", "workspace_id"),
        request_kind="bucket",
        bucket_requests=count(result, "num_model_requests", "requests"),
        tags={name: value for name in _TAGS if (value := text(result, name))},
    )
    unread, read, *output = (count(result, name) for name in MEDIA_TAGS)
    mark_media(request, total(unread, read), read, *output)
    yield note_media(request, source)
