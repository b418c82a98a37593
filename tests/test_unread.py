"""The gate gives no pass on traffic that it has not seen."""

import bz2
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import zstandard
from support import FIXTURES, row, script, turn, write

DAY = 86_400
WINDOW = ("--days", "1", "--until", "2026-09-20")
LIMIT = ("--min-reuse", "50%")


def good(count: int, start: float = 0, **columns) -> list[dict]:
    """Requests a minute apart, each of which reads 9,000 of 10,000 tokens."""
    return [turn(start + 60 * index, 10_000, 9_000, **columns) for index in range(count)]


def bad(count: int, start: float = 0, **columns) -> list[dict]:
    """Rows that are rejected, as they read more than they sent."""
    return [each | {"sent_tokens": 1_000} for each in good(count, start, **columns)]


def without(name: str, rows: list[dict]) -> list[dict]:
    return [{key: value for key, value in each.items() if key != name} for each in rows]


def unread(cli, *arguments) -> list[str] | None:
    """The kinds of input that made the run inconclusive, or None if it passed."""
    run = cli("check", *arguments, "--json")
    assert (run.code, run.json["verdict"]) in ((0, "pass"), (2, "inconclusive")), run
    assert run.code == 0 or "not seen" in run.err
    return [each["kind"] for each in run.json["unread"]] if run.code else None


@pytest.mark.parametrize(
    ("kind", "make"),
    [
        ("rejected", bad),
        ("rejected", lambda count: ["{cut"] * count),
        ("undated", lambda count: without("timestamp", good(count))),
        ("no_cache_counts", lambda count: without("cache_read_tokens", good(count))),
    ],
)
def test_a_fifth_may_go_unread_and_no_more(cli, ledger, kind, make):
    assert unread(cli, ledger(*good(8), *make(2)), *WINDOW, *LIMIT) is None
    assert unread(cli, ledger(*good(8), *make(3)), *WINDOW, *LIMIT) == [kind]


def test_the_kinds_add_up_and_large_rows_weigh_more(cli, ledger):
    mixed = ledger(*good(8), *bad(2), *without("timestamp", good(1)))
    assert unread(cli, mixed, *WINDOW, *LIMIT) == ["rejected", "undated"]
    assert unread(cli, ledger(*good(20), row(sent_tokens=90_000, cache_read_tokens=None)), *LIMIT) == [
        "no_cache_counts"
    ]


def test_rows_with_no_time_are_placed_by_their_neighbours(cli, ledger):
    old = [*good(1, -9 * DAY), *["{cut"] * 20, *good(1, -8 * DAY)]
    assert unread(cli, ledger(*old, *good(5)), *WINDOW, *LIMIT) is None
    assert unread(cli, ledger(*good(5), *old[::-1]), *WINDOW, *LIMIT) is None
    ledger(*old[:-1], name="logs/worker.jsonl")
    ledger(*good(5), name="logs/web.jsonl")
    assert unread(cli, "logs", *WINDOW, *LIMIT) == ["rejected"]


def test_each_filter_and_group_has_its_own_account(cli, ledger):
    path = ledger(*good(50, team="web"), *good(2, team="mail"), *bad(3, team="mail"), *bad(1, team="new"))
    assert unread(cli, path, *LIMIT) is unread(cli, path, *LIMIT, "--where", "team=web") is None
    assert unread(cli, path, *LIMIT, "--where", "team=mail") == ["rejected"]
    tests = cli("check", path, *LIMIT, "--by", "team", "--json").json["tests"]
    assert [each["name"] for each in tests if each["verdict"] != "pass"] == [
        "limits in team=mail",
        "limits in team=new",
    ]


def lines(rows: list[dict]) -> str:
    return "".join(f"{json.dumps(each)}\n" for each in rows)


TABLE = (
    "timestamp,model,sent_tokens,cache_read_tokens,note\n" + "2026-09-20T12:00:00Z,claude-sonnet-5,10000,9000,ok\n" * 9
)
FILES = {
    "utf-16.jsonl": ("skipped", lines(good(9)).encode("utf-16")),
    "utf-16.csv": ("skipped", TABLE.encode("utf-16")),
    "renamed.csv": ("skipped", TABLE.replace("sent_tokens,cache_read_tokens", "size,hits").encode()),
    "german.csv": ("skipped", b"zeit;modell;eingabe\n" + b"20.09.2026 12:00;claude-sonnet-5;10000\n" * 9),
    "cut.jsonl.bz2": ("skipped", bz2.compress(lines(good(9)).encode())[:-20]),
    "app.log": ("skipped", b"2026-09-20 12:00:00 INFO call prompt_tokens=10000\n" * 9),
    "cut.jsonl.zst": ("cut", zstandard.compress(lines(good(2_000)).encode())[:-9]),
    "cut-early.jsonl.zst": ("cut", zstandard.compress(lines(good(9)).encode())[:-9]),
    "damaged.json": ("cut", json.dumps(good(9), indent=1).replace("12:02", '"').encode()),
    "unclosed.json": ("cut", json.dumps(good(9), indent=1)[:-1].encode()),
    "first-quote.csv": ("skipped", TABLE.replace(",ok", ',"ok', 1).encode()),
    "open-quote.csv": ("rejected", TABLE.replace(",ok", ',"ok', 2).replace('"', "", 1).encode()),
    "two-quotes.csv": ("rejected", (TABLE.replace(",ok", ',"ok', 2).replace('"', "", 1)[:-1] + '"\n').encode()),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_was_not_read_whole_stops_a_pass(cli, ledger, name):
    kind, content = FILES[name]
    ledger(*good(12, 3_600), name="logs/good.jsonl")
    Path("logs", name).write_bytes(content)
    assert unread(cli, "logs", *WINDOW, *LIMIT)[0] == kind
    assert name in "".join(cli("report", "logs", "--json").notices.values())


STAND_INS = {
    "pointer.jsonl": b"version https://git-lfs.github.com/spec/v1\noid sha256:0a\nsize 9000000\n",
    "denied.csv": b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>',
    "zeros.jsonl": bytes(4_096),
    "day.jsonl.br": bytes(range(128, 256)),
    "day.jsonl.gz.gpg": bytes(range(128, 256)),
}


@pytest.mark.parametrize("name", STAND_INS)
def test_a_file_that_hides_its_content_stops_a_pass(cli, ledger, name):
    ledger(*good(12), name="logs/good.jsonl")
    Path("logs/good.jsonl.gpg").write_bytes(bytes(range(128, 256)))
    assert unread(cli, "logs", *LIMIT) is None
    Path("logs", name).write_bytes(STAND_INS[name])
    assert unread(cli, "logs", *LIMIT) == ["skipped"]


def test_other_files_and_old_ones_do_not(cli, ledger):
    ledger(*good(2), name="logs/good.jsonl")
    write("logs/settings.json", '{"model": "claude-sonnet-5", "max_tokens": 4096}')
    write("logs/server.log", "2026-09-20 12:00:00 INFO calling claude-sonnet-5, 200 OK\n" * 50)
    write("logs/visits.csv", "time,page,status\n" + "2026-09-20T12:00:00Z,/,200\n" * 50)
    write("logs/app.jsonl", '{"ts": "2026-09-20T12:00:00Z", "model": "claude-sonnet-5", "latency_ms": 900}\n' * 50)
    write("logs/notes.txt", "A call takes about 5000 tokens.\n")
    write("logs/notes.xlsx", "PK" * 9_000)
    write("logs/last-year.csv", TABLE.replace("sent_tokens", "size").replace("2026", "2025"))
    Path("logs/good.jsonl.zst").write_bytes(FILES["cut.jsonl.zst"][1])
    assert unread(cli, "logs", *WINDOW, *LIMIT) is None


def test_streams_that_logged_no_usage_are_unread(cli, ledger):
    def stream(name, usage):
        chunk = {"id": name, "object": "chat.completion.chunk", "model": "gpt-5.5", "created": 1_789_905_600}
        return [chunk, chunk | {"usage": usage}]

    usage = {"prompt_tokens": 2_000, "prompt_tokens_details": {"cached_tokens": 1_900}}
    counted = [*stream("a", usage), *stream("b", usage)]
    assert unread(cli, ledger(*counted), *LIMIT) is None
    assert unread(cli, ledger(*counted, *stream("c", None)), *LIMIT) == ["uncounted"]


@pytest.mark.parametrize(
    ("silent", "kinds"),
    [
        ([0], None),
        ([0, 1, 2], ["silence"]),
        ([0, 1, 7, 8], None),
        ([0, 1, 2, 3, 7, 8], ["silence"]),
        ([3, 4], None),
        ([1, 2, 3, 4, 5], ["silence"]),
    ],
)
def test_a_silence_longer_than_the_usual_ones_is_unread(cli, ledger, silent, kinds):
    """`silent` counts days back from Sunday 20 September."""
    rows = [each for back in range(14) if back not in silent for each in good(2, -back * DAY)]
    assert unread(cli, ledger(*rows), "--days", "7", "--until", "2026-09-20", *LIMIT) == kinds


def test_a_first_weekend_is_no_silence(cli, ledger):
    rows = [each for back in range(2, 7) for each in good(2, -back * DAY)]
    assert unread(cli, ledger(*rows), "--days", "7", "--until", "2026-09-20", *LIMIT) is None


def test_a_window_that_ends_now_is_due_until_now(cli, ledger):
    def hourly(stopped_hours):
        times = (datetime.now(UTC) - timedelta(hours=hours) for hours in range(stopped_hours, 24 * 9))
        return ledger(*(row(timestamp=time.isoformat(), cache_read_tokens=900) for time in times))

    assert unread(cli, hourly(1), "--since", "24h", *LIMIT) is None
    assert unread(cli, hourly(12), "--since", "24h", *LIMIT) == ["silence"]


@pytest.mark.parametrize(
    "columns", [{"bucket_requests": 9}, {"sent_tokens": 24_000_000}, {"requests": 9}, {"timestamp": "2026-09-20"}]
)
def test_sums_show_reuse_and_no_miss(cli, ledger, columns):
    path = ledger(row(**columns), row(**columns))
    assert cli("check", path, "--min-reuse", "0%").code == 0
    tests = ["--max-defect-share=5%", "--max-lost-usd=1", "--fail-on=expired,caching_off", "--save-baseline=b.json"]
    verdicts = [each["verdict"] for each in cli("check", path, *tests, "--json").json["tests"]]
    assert verdicts == ["pass"] + ["inconclusive"] * 5


def test_both_sides_of_a_comparison_must_have_been_seen(cli, ledger):
    path = ledger(*good(2, -DAY), *bad(9, -DAY), *good(50))
    assert "not seen" in cli("check", path, *WINDOW, "--against", "previous").err
    assert "before 2026-09-20: About" in cli("compare", path, "--at", "2026-09-20").err


def test_bodies_alone_must_have_been_read_too(cli, ledger):
    messages = [{"role": ("user", "assistant")[index % 2], "content": f"text {index}"} for index in range(9)]
    pairs = [{"request": {"model": "gpt-5.5", "messages": messages[:end]}} for end in (1, 3, 5, 7)]
    assert [cli("check", ledger(*pairs, *["{cut"] * cut)).code for cut in (1, 2)] == [0, 2]


@pytest.mark.parametrize(("breaks", "turns", "code"), [(range(12), 12, 1), ([4, 8], 12, 0), (range(12), 5, 0)])
def test_a_best_effort_cache_that_never_hits_is_a_defect(cli, ledger, breaks, turns, code):
    rows = script(breaks=breaks, model="gpt-5.5", cache_write_tokens=0, cache_write_long_tokens=0)[:turns]
    assert cli("check", ledger(*rows), "--max-defect-share", "5%").code == code


def as_response(each: dict) -> str:
    usage = {"input_tokens": 1_000, "cache_read_input_tokens": 9_000, "output_tokens": 1}
    return json.dumps(
        {"timestamp": each["timestamp"], "response": {"type": "message", "model": each["model"], "usage": usage}}
    )


# What stands above the rows, and how each is written. All rows of a file are equally long.
SHAPES = {
    "table": ("", json.dumps),
    "responses": ("", as_response),
    "indented": ("", lambda each: json.dumps(each, indent=2)),
    "csv": (",".join(good(1)[0]) + "\n", lambda each: ",".join(map(str, each.values()))),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("rows", "lost", "kinds"), [(100, 10, None), (100, 30, ["rejected"]), (9000, 3000, ["rejected"])]
)
def test_rows_that_a_crash_overwrote_with_nul_count_by_their_room(cli, shape, rows, lost, kinds):
    head, line = SHAPES[shape]
    lines = [f"{line(each)}\n" for each in good(rows)]
    path = write("usage.log", head + "".join(lines[:-lost]) + "\0" * len(lines[0]) * lost)
    report = cli("report", path, "--json").json
    assert (report["totals"]["requests"], report["input"]["rejected_rows"]) == (rows - lost, lost)
    assert unread(cli, path, *LIMIT) == kinds


def test_nul_does_not_join_two_records_or_hide_those_behind_it(cli):
    line = json.dumps(row(project="web")) + "\n"
    within = line.index("web")
    spliced = line[:within] + "\0" * len(line) * 50 + line[within:]
    # Both ends of a splice are cut lines. A run at the start is what rotation by truncation leaves.
    for text, expected in ((line * 200 + spliced, 50 + 2), ("\0" * len(line) * 30_000 + line * 200, 1)):
        report = cli("report", write("usage.jsonl", text), "--json").json
        assert (report["totals"]["requests"], report["input"]["rejected_rows"]) == (200, expected)


@pytest.mark.parametrize("name", ["claude-code", "codex", "pi", "litellm", "gemini-cli"])
def test_nul_at_the_end_of_an_agents_log_is_unread(cli, name):
    text = max((path.read_text() for path in (FIXTURES / name / "sample").rglob("*.jsonl")), key=len)
    before, after = (
        cli("report", write(f"{size}.jsonl", text + "\0" * size), "--json").json["input"]["rejected_rows"]
        for size in (0, len(text.encode()))
    )
    assert after - before == text.count("\n")


def test_nul_ahead_of_indented_records_hides_none(cli):
    records = [f"{json.dumps(each, indent=2)}\n" for each in good(100)]
    report = cli("report", write("usage.json", "\0" * len(records[0]) * 5 + "".join(records)), "--json").json
    assert (report["totals"]["requests"], report["input"]["rejected_rows"]) == (100, 1)


def test_cells_that_nul_fills_to_a_fixed_width_are_read(cli):
    head, line = SHAPES["csv"]
    team = "web".ljust(64, "\0")
    path = write("usage.csv", f"team,{head}" + "".join(f"{team},{line(each)}\n" for each in good(20)))
    report = cli("report", path, "--json").json
    assert (report["totals"]["requests"], report["input"]["rejected_rows"]) == (20, 0)
