"""Finding and opening ledgers: paths, stdin, SQLite, the agents' folders and the config file."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import ACME_PRICES, FIXTURES, insert_rows, row, usd, write

TRANSCRIPT_REQUESTS = 8  # The rows of fixtures/claude-code/expected.csv.


def requests(run) -> int:
    return run.json["totals"]["requests"]


def test_folders_are_read_recursively_and_globs_are_expanded(cli, ledger):
    for name in ("logs/a.jsonl", "logs/b.jsonl", "logs/old/c.jsonl"):
        ledger(row(request_id=name), name=name)
    assert requests(cli("report", "logs", "--json")) == 3
    assert requests(cli("report", "logs/*.jsonl", "--json")) == 2


@pytest.mark.parametrize("name", ["it's here.jsonl", "run[1].jsonl", "día=1/ü.jsonl", "no-suffix"])
def test_any_file_name_works(cli, ledger, name):
    assert requests(cli("report", ledger(row(), name=name), "--json")) == 1


def test_dash_reads_stdin(cli):
    assert requests(cli("report", "-", "--json", stdin=f"{json.dumps(row())}\n" * 2)) == 2


def test_rows_without_ids_are_all_distinct_but_a_file_is_read_once(cli, ledger):
    path = ledger(row(), row())
    assert requests(cli("report", path, path.resolve(), ".", "--json")) == 2


@pytest.mark.parametrize("others", [[], [FIXTURES / "claude-code/sample"]], ids=["alone", "beside duplicates"])
def test_copy_of_a_file_without_ids_gets_a_notice(cli, ledger, others):
    run = cli("report", ledger(row()), ledger(row(), name="copy.jsonl"), *others, "--json")
    assert "copy.jsonl" in run.notices["copied_file"]


def test_stray_file_in_a_folder_is_passed_over_with_a_notice(cli, ledger):
    ledger(row(), name="logs/usage.jsonl")
    ledger({"event": "login"}, name="logs/events.jsonl")
    run = cli("report", "logs", "--json")
    assert requests(run) == 1 and "events.jsonl" in run.notices["skipped_files"]


def test_sqlite_table_is_found_when_only_one_fits(cli):
    with closing(sqlite3.connect("app.db")) as database:
        insert_rows(database, "users", [{"name": "ada"}])
        insert_rows(database, "calls", [row(), row()])
    before = Path("app.db").read_bytes()
    assert requests(cli("report", "app.db", "--json")) == 2
    assert Path("app.db").read_bytes() == before


def test_two_fitting_tables_need_a_choice(cli):
    with closing(sqlite3.connect("app.db")) as database:
        insert_rows(database, "staging", [row()])
        insert_rows(database, "live", [row(), row()])
    cli("report", "app.db").refused("staging", "live", "--table")
    cli("report", "app.db", "--table", "other").refused("other", "live")
    assert requests(cli("report", "app.db", "--table", "live", "--json")) == 2


def test_live_wal_database_gives_its_committed_rows_and_is_left_alone(process):
    files = [Path("live.db"), Path("live.db-wal")]
    with closing(sqlite3.connect("live.db")) as writer:
        writer.executescript("pragma journal_mode = wal; pragma wal_autocheckpoint = 0")
        insert_rows(writer, "calls", [row()] * 3)
        before = [file.read_bytes() for file in files]
        writer.execute("insert into calls select * from calls")

        assert requests(process("report", "live.db", "--json")) == 3
        assert [file.read_bytes() for file in files] == before
        writer.commit()
        assert requests(process("report", "live.db", "--json")) == 6


@pytest.mark.parametrize("folder", [".claude", ".config/claude"])
def test_claude_code_logs_are_found_in_their_usual_folders(cli, home, folder):
    shutil.copytree(FIXTURES / "claude-code/sample", home / folder / "projects")
    assert requests(cli("report", "--json")) == TRANSCRIPT_REQUESTS


def test_claude_config_dir_moves_the_search(cli, monkeypatch):
    shutil.copytree(FIXTURES / "claude-code/sample", "second/projects")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", f"{Path('first').resolve()},{Path('second').resolve()}")
    assert requests(cli("report", "--json")) == TRANSCRIPT_REQUESTS


def test_tesseract_ledger_is_found(cli, monkeypatch):
    shutil.copytree(FIXTURES / "tesseract/sample", "tesseract/logs")
    monkeypatch.setenv("TESSERACT_HOME", str(Path("tesseract").resolve()))
    assert requests(cli("report", "--json")) == 4


def test_finding_nothing_says_where_it_looked(cli):
    cli("report").refused(".claude", "--demo")


def test_config_in_the_working_folder_gives_ledgers_prices_and_zone(cli, ledger):
    ledger(row(model="acme-2"), name="logs/a.jsonl")
    write("prices.yaml", ACME_PRICES)
    write("cachecost.yaml", "{ledgers: [logs], prices: prices.yaml, timezone: Asia/Tokyo}")
    report = cli("report", "--json").json
    assert (report["totals"]["cost_usd"], report["window"]["timezone"]) == (usd((1_000, "1")), "Asia/Tokyo")


def test_config_paths_start_at_the_config_file(cli, ledger):
    ledger(row(), name="team/a.jsonl")
    assert requests(cli("report", "--config", write("team/audit.yaml", "ledgers: [a.jsonl]"), "--json")) == 1


def test_command_line_outranks_the_config(cli, ledger):
    write("cachecost.yaml", "{ledgers: [absent.jsonl], prices: absent.yaml, timezone: Asia/Tokyo}")
    options = ("--prices", write("mine.yaml", ACME_PRICES), "--timezone", "UTC", "--json")
    report = cli("report", ledger(row(model="acme-1")), *options).json
    assert (report["totals"]["cost_usd"], report["window"]["timezone"]) == (usd((1_000, "2")), "UTC")


def test_config_maps_a_ledgers_own_columns(cli, ledger):
    ledger({"engine": "claude-sonnet-5", "n": {"fresh": 100, "warm": 900}})
    mapping = "{model: engine, uncached_tokens: n.fresh, cache_read_tokens: n.warm}"
    write("cachecost.yaml", f"ledgers: [{{path: ledger.jsonl, map: {mapping}}}]")
    assert cli("report", "--json").json["totals"]["cost_usd"] == usd((100, "2"), (900, "0.20"))


@pytest.mark.parametrize(
    ("yaml", "phrase"),
    [
        ("ledgers: [a", "cachecost.yaml"),
        ("legders: [a]", "legders"),
        ("ledgers: 7", "ledgers"),
        ("[1]", "looks like"),
    ],
)
def test_bad_config_is_refused(cli, ledger, yaml, phrase):
    write("cachecost.yaml", yaml)
    cli("report", ledger(row())).refused("cachecost.yaml", phrase)
