"""Coding agents' logs: where they are found, and the traps that their fixtures do not show."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import zstandard
from support import FIXTURES, insert_rows, write_jsonl
from vendor_support import NOON, SONNET, copied_sample, database, fields, sums

# The requests in each sample: the rows of its expected.csv.
REQUESTS = {
    "claude-code": 8,
    "codex": 5,
    "gemini-cli": 5,
    "opencode": 6,
    "pi": 7,
    "openclaw": 3,
    "llm": 6,
    "tesseract": 4,
}
USUAL_FOLDERS = {
    "claude-code": ".claude/projects",
    "codex": ".codex/sessions/2026/09/20",
    "gemini-cli": ".gemini/tmp/shop",
    "opencode": ".local/share/opencode",
    "pi": ".pi/agent/sessions/--shop--",
    "openclaw": ".openclaw/agents",
    "llm": ".config/io.datasette.llm",
    "tesseract": "AppData/Local/com.tesseract.mirror/home/logs",
}


def install(name: str, folder: Path) -> None:
    copied_sample(name, folder, ".sqlite" if name == "openclaw" else ".db")


def test_every_agent_is_found_in_its_usual_folder(cli, home):
    for name, folder in USUAL_FOLDERS.items():
        install(name, home / folder)
    run = cli("report", "--by", "format", "--json")
    expected = REQUESTS | {"pi": REQUESTS["pi"] + REQUESTS["openclaw"]}
    del expected["openclaw"]
    assert {group["key"]["format"]: group["requests"] for group in run.json["groups"]} == expected
    assert "skipped_files" not in run.notices


@pytest.mark.parametrize(
    ("name", "folder", "variable", "value"),
    [
        ("claude-code", ".config/claude/projects", None, None),
        ("claude-code", "moved/projects", "CLAUDE_CONFIG_DIR", "moved"),
        ("codex", "moved/archived_sessions", "CODEX_HOME", "moved"),
        ("gemini-cli", "moved/.gemini/tmp/shop", "GEMINI_CLI_HOME", "moved"),
        ("opencode", "moved/opencode", "XDG_DATA_HOME", "moved"),
        ("opencode", "moved", "OPENCODE_DB", "moved/opencode.db"),
        ("pi", "moved/sessions/--shop--", "PI_CODING_AGENT_DIR", "moved"),
        ("pi", "moved", "PI_CODING_AGENT_SESSION_DIR", "moved"),
        ("openclaw", ".clawdbot/agents", None, None),
        ("openclaw", "moved/agents", "OPENCLAW_STATE_DIR", "moved"),
        ("llm", "Library/Application Support/io.datasette.llm", None, None),
        ("llm", "moved", "LLM_USER_PATH", "moved"),
        ("tesseract", "moved/logs", "TESSERACT_HOME", "moved"),
    ],
)
def test_agent_is_found_where_it_was_moved(cli, home, monkeypatch, name, folder, variable, value):
    install(name, home / folder)
    if variable:
        monkeypatch.setenv(variable, str(home / value))
    assert sums(cli("report", "--json"))[0] == REQUESTS[name]


def test_compressed_and_archived_rollouts_count_once(cli, home):
    plain = (FIXTURES / "codex/sample/rollout-main.jsonl").read_bytes()
    for folder in ("sessions", "archived_sessions"):
        (home / ".codex" / folder).mkdir(parents=True)
        (home / ".codex" / folder / "rollout-main.jsonl.zst").write_bytes(zstandard.compress(plain))
    # A half-written twin is passed over.
    (home / ".codex/sessions/rollout-main.jsonl.zst").write_bytes(zstandard.compress(plain)[:40])
    assert (home / ".codex/sessions/rollout-main.jsonl").write_bytes(plain)
    assert sums(cli("report", "--json")) == (3, 8000 + 9000 + 3000, 7936 + 2048)


def test_openclaw_archive_is_read_and_its_trajectory_is_not(cli, home):
    first, second = sorted((FIXTURES / "openclaw/sample/main/sessions").iterdir())
    folder = home / ".openclaw/agents/main/sessions"
    folder.mkdir(parents=True)
    (folder / "a.jsonl.deleted.2026-09-21T00-00-00.000Z.1f.zst").write_bytes(zstandard.compress(first.read_bytes()))
    (folder / "b.trajectory.jsonl").write_bytes(second.read_bytes())
    assert sums(cli("report", "--json")) == (1, 14 + 2600, 0)


def line(second: int, kind: str, **payload) -> dict:
    return {"timestamp": f"2026-09-20T12:00:{second:02}Z", "type": kind, "payload": payload}


def usage(sent: int) -> dict:
    """Half of every Codex request here is read from the cache."""
    return {"input_tokens": sent, "cached_input_tokens": sent // 2, "output_tokens": sent // 100}


def token_count(second: int, last: int | None, total: int) -> dict:
    info = {"last_token_usage": last and usage(last), "total_token_usage": usage(total)}
    return line(second, "event_msg", type="token_count", info=info)


def record(second: int, sent: int) -> dict:
    return line(second, "token_usage_record", response_id=f"resp_{sent}", usage=usage(sent))


def rollout(name: str, *lines: dict, **meta) -> Path:
    head = [line(0, "session_meta", id=name, **meta), line(0, "turn_context", model="gpt-5.5")]
    return write_jsonl(f"rollouts/{name}.jsonl", [*head, *lines])


def assert_codex_requests(cli, *sizes: int) -> None:
    assert sums(cli("report", "rollouts", "--json")) == (len(sizes), sum(sizes), sum(sizes) // 2)


def test_codex_counts_a_request_once_before_and_after_an_upgrade(cli):
    old = token_count(5, 1000, 1000)
    rollout("a", old, record(10, 2000), token_count(10, 2000, 3000), token_count(20, 4000, 7000), record(20, 4000))
    assert_codex_requests(cli, 1000, 2000, 4000)


@pytest.mark.parametrize("step", [1, -1])
def test_codex_compaction_request_is_counted_from_its_record_alone(cli, step):
    copy = record(9, 8000)["payload"]
    marker = line(9, "compacted", compaction_response_id="resp_8000", latest_token_usage_record=copy)
    compaction = [record(9, 8000), marker][::step]
    path = rollout("a", record(5, 6000), *compaction, token_count(9, 6000, 6000), record(20, 1000))
    assert fields(cli, path, "request_id", "compacted") == [
        ("resp_1000", "true"),
        ("resp_6000", None),
        ("resp_8000", None),
    ]


def test_codex_subtracts_totals_that_come_alone_and_survives_their_reset(cli):
    rollout("a", *(token_count(5 + at, None, total) for at, total in enumerate((1000, 3000, 3000, 0, 600))))
    assert_codex_requests(cli, 1000, 3000 - 1000, 600)


def test_codex_totals_do_not_start_at_zero_after_a_history_base(cli):
    rollout("a", token_count(5, 1000, 91_000), token_count(9, None, 93_000), history_base={"thread_id": "z"})
    assert_codex_requests(cli, 1000, 93_000 - 91_000)


def test_codex_drops_what_a_sub_agent_inherited(cli):
    history = [token_count(0, 1000, 1000), record(0, 3000), line(0, "compacted"), token_count(9, 2000, 3000)]
    numbered = [each | {"ordinal": ordinal} for ordinal, each in enumerate(history, 2)]
    path = rollout("b", *numbered, session_id="a", parent_thread_id="a", subagent_history_start_ordinal=5)
    assert fields(cli, path, "conversation_id", "thread_id", "compacted") == [("a", "b", None)]
    assert_codex_requests(cli, 2000)


def test_codex_fork_that_replays_only_the_token_count_of_a_record(cli):
    rollout("a", record(5, 1000), token_count(5, 1000, 1000))
    rollout("b", token_count(0, 1000, 1000), record(9, 2000), token_count(9, 2000, 3000), forked_from_id="a")
    assert_codex_requests(cli, 1000, 2000)


def test_codex_replay_of_a_lost_parent_counts_once_and_is_marked(cli):
    for name, own in {"b": 2000, "c": 4000}.items():
        rollout(name, token_count(0, 1000, 1000), token_count(9, own, 1000 + own), forked_from_id="a")
    assert fields(cli, "rollouts", "conversation_id", "request_kind") == [("a", "replayed"), ("b", None), ("c", None)]
    assert_codex_requests(cli, 1000, 2000, 4000)


def test_codex_fork_of_a_fork_is_of_the_same_family(cli):
    first, second = token_count(0, 1000, 1000), token_count(0, 2000, 3000)
    rollout("a", token_count(5, 1000, 1000))
    rollout("b", first, token_count(9, 2000, 3000), forked_from_id="a")
    rollout("c", line(0, "session_meta", id="b", forked_from_id="a"), first, second, forked_from_id="b")
    assert_codex_requests(cli, 1000, 2000)


def test_codex_lookalikes_in_unrelated_threads_are_distinct(cli):
    for name in "ab":
        rollout(name, token_count(5, 1000, 1000))
    assert_codex_requests(cli, 1000, 1000)


def test_codex_takes_the_latest_settings_and_forgets_an_interrupted_turn(cli):
    def turn(second: int) -> list[dict]:
        asked = line(second, "response_item", role="user")
        return [
            line(second, "event_msg", type="task_started"),
            asked,
            line(second + 1, "response_item", type="reasoning"),
        ]

    tier = line(30, "event_msg", type="thread_settings_applied", thread_settings={"service_tier": "priority"})
    path = rollout(
        "a", *turn(1), tier, line(30, "turn_context", model="gpt-5.4"), *turn(40), token_count(50, 1000, 1000)
    )
    assert fields(cli, path, "timestamp", "model", "service_tier") == [("2026-09-20 12:00:40", "gpt-5.4", "priority")]


def test_codex_file_that_names_no_model_is_unpriced(cli, ledger):
    run = cli("report", ledger(line(0, "session_meta", id="a"), token_count(5, 1000, 1000)), "--json")
    assert run.json["totals"]["unpriced_requests"] == 1


def test_gemini_request_after_a_tool_call_left_when_the_tool_finished(cli, ledger):
    def reply(second: int, sent: int, **more) -> dict:
        time = f"2026-09-20T12:00:{second}Z"
        return {
            "id": str(sent),
            "type": "gemini",
            "timestamp": time,
            "model": "gemini-2.5-pro",
            "tokens": {"input": sent},
        } | more

    calls = [{"timestamp": "2026-09-20T12:00:30Z"}]
    messages = [{"id": "u", "type": "user", "timestamp": NOON}, reply(10, 1000, toolCalls=calls), reply(45, 2000)]
    path = ledger({"sessionId": "s", "projectHash": "h", "messages": messages})
    assert fields(cli, path, "timestamp") == [("2026-09-20 12:00:00",), ("2026-09-20 12:00:30",)]


def opencode_row(session: str, created: int, sent: int, kind: str = "assistant", **data) -> dict:
    tokens = {"input": sent, "output": 5, "reasoning": 2, "cache": {"read": 0, "write": 0}}
    data = {"model": {"id": SONNET}, "time": {"created": 1_789_905_600_000 + created}, "tokens": tokens} | data
    return {"session_id": session, "type": kind, "time_created": created, "data": data}


def test_opencode_copy_counts_once_across_tables_and_belongs_to_its_first_session(cli):
    old = opencode_row("z", 1, 1000, role="assistant")
    rows = [
        opencode_row("z", 1, 1000),
        opencode_row("a", 1, 1000),
        opencode_row("a", 2, 2000),
        opencode_row("k", 3, 3000),
    ]
    sessions = [{"id": "k", "parent_id": "a", "tokens_input": 99_999}]
    path = database("opencode.db", message=[old], session_message=rows, session_v2=sessions)
    assert fields(cli, path, "conversation_id", "thread_id") == [("z", None), ("a", None), ("a", "k")]
    run = cli("report", path, "--json")
    assert sums(run) == (3, 1000 + 2000 + 3000, 0)
    assert "reasoning twice" in run.out


def test_opencode_summary_compacts_and_a_failed_one_does_not(cli):
    rows = [
        opencode_row("s", 1, 1000, "compaction", tokens=None, error={"type": "aborted"}),
        opencode_row("s", 2, 2000),
        opencode_row("s", 3, 3000, summary=True),
        opencode_row("s", 4, 4000),
    ]
    found = fields(cli, database("opencode.db", session_message=rows), "request_kind", "compacted")
    assert found == [(None, None), ("side", None), (None, "true")]


def test_opencode_rows_still_in_the_write_ahead_log_are_read(cli):
    row = opencode_row("s", 1, 1000)
    with closing(sqlite3.connect("opencode.db")) as live:
        live.execute("pragma journal_mode = wal")
        insert_rows(live, "session_message", [row | {"data": json.dumps(row["data"])}, row | {"data": "{cut"}])
        report = cli("report", "opencode.db", "--json").json
    assert (report["totals"]["sent_tokens"], report["input"]["rejected_rows"]) == (1000, 1)


def test_pi_counts_usage_outside_replies_and_tells_short_ids_apart(cli, ledger):
    def entry(second: int, sent: int, kind: str = "message", **message) -> dict:
        counts = {"usage": {"input": sent, "cacheRead": 0, "cacheWrite": 0}}
        head = {"type": kind, "id": "0000000a", "timestamp": f"2026-09-20T12:00:{second}Z"}
        return head | ({"message": message | counts} if message else counts)

    reply = entry(10, 1000, role="assistant", model="auto", responseModel=SONNET)
    path = ledger(reply, entry(20, 2000, role="toolResult"), entry(30, 3000, "branch_summary"))
    assert fields(cli, path, "model", "request_kind") == [(SONNET, None), (SONNET, "side"), (SONNET, "side")]


def test_openclaw_row_that_cannot_be_decompressed_is_reported(cli):
    path = copied_sample("openclaw", Path("agents")) / "main/agent/openclaw-agent.db"
    database(path, transcript_events=[{"session_id": "claw-a", "seq": 3, "event_zstd": b"damaged"}])
    report = cli("report", path, "--json").json
    assert (report["totals"]["requests"], report["input"]["rejected_rows"]) == (2, 1)


def test_llm_says_what_it_does_not_know(cli):
    row = {"model": "acme-1", "token_details": None, "datetime_utc": NOON}
    run = cli(
        "report", database("logs.db", turns=[row | {"id": "a", "input_tokens": 900}, row | {"id": "b"}]), "--json"
    )
    assert (run.json["totals"]["sent_tokens"], run.json["totals"]["reuse_share"]) == (900, None)
    assert "no token counts" in run.out


@pytest.mark.parametrize(
    ("sample", "count"),
    [
        ("codex/sample/rollout-main.jsonl", '"input_tokens":9000'),
        ("gemini-cli/sample/chats/session-a.jsonl", '"input":5600'),
        ("openclaw/sample/main/sessions/claw-a.jsonl", '"input":14'),
        ("opencode/sample/storage/message/ses_main/msg_1.json", '"input": 10'),
    ],
)
def test_request_that_lost_its_input_count_is_rejected(cli, ledger, sample, count):
    text = (FIXTURES / sample).read_text(encoding="utf-8")
    damaged = ledger(text.replace(count, count.rstrip("0123456789") + "null"))
    assert cli("report", damaged, FIXTURES / "native/sample", "--json").json["input"]["rejected_rows"] == 1
