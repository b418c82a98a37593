"""When two rows are one request: nothing is lost, and nothing counts twice."""

import gzip
import json
import shutil
from pathlib import Path

import pytest
import zstandard
from support import FIXTURES, row, script, turn, write, write_jsonl

UUID = "123e4567-e89b-12d3-a456-426614174000"


def counted(cli, *arguments) -> tuple[int, int]:
    totals = cli("report", *arguments, "--json").json["totals"]
    return totals["requests"], totals["sent_tokens"]


def imported(cli, *arguments) -> tuple[int, int, int]:
    result = cli("import", *arguments, "--history", "history", "--json").json
    return result["added_requests"], result["updated_requests"], result["known_requests"]


def plain(seconds: float, sent: int = 1_000, **columns) -> dict:
    """A request with no ids."""
    return turn(seconds, sent, 0, 0, **{"conversation_id": None} | columns)


def growing(first: int, last: int, **columns) -> list[dict]:
    """Request n comes after n minutes, and sends 1,000 + n tokens."""
    return [plain(60 * number, 1_000 + number, **columns) for number in range(first, last + 1)]


@pytest.mark.parametrize(
    ("name", "other", "requests"),
    [
        ("7", plain(0), 1),
        ("7", plain(59), 1),
        ("7", plain(60), 2),
        ("7", plain(600, output_tokens=9), 1),
        ("7", plain(601, output_tokens=9), 2),
        ("7", plain(0, 1_001), 2),
        ("7", plain(0, conversation_id="b"), 2),
        ("7", plain(0, model="claude-opus-5"), 2),
        (UUID, plain(86_400), 1),
        (UUID, plain(0, conversation_id="b"), 2),
        ("nightly-20260901080000", plain(86_400), 2),
        (UUID, plain(0, 1_001), 2),
        (UUID, plain(1) | {"cache_read_tokens": 500}, 2),
        ("msg_01AbCdEfGhIjKlMnOpQr", plain(86_400), 1),
        ("msg_01AbCdEfGhIjKlMnOpQr", plain(2, 1_001), 1),
        ("msg_01AbCdEfGhIjKlMnOpQr", plain(3, 1_001), 2),
    ],
)
def test_an_id_joins_rows_only_when_the_rest_agrees(cli, ledger, name, other, requests):
    path = ledger(plain(0, request_id=name, conversation_id="a"), other | {"request_id": name})
    assert counted(cli, path)[0] == requests


@pytest.mark.parametrize("other", [plain(5), plain(0, user="b"), plain(0, output_tokens=8)])
def test_a_counter_in_another_file_must_agree_in_everything(cli, ledger, other):
    ledger(plain(0, request_id="1", user="a", output_tokens=7), name="logs/a.jsonl")
    ledger(other | {"request_id": "1"}, name="logs/b.jsonl")
    assert counted(cli, "logs")[0] == 2


def test_stand_ins_and_rounded_ids_are_no_ids(cli, ledger):
    names = ["#N/A", "#REF!", "Undefined", "<nil>", "00000000-0000-0000-0000-000000000000", "1.84467E+17", "1,8E+17"]
    path = ledger(*(row(request_id=name) for name in [*names, "184467000000000000"] for _ in range(2)))
    assert counted(cli, path) == (16, 16_000)


def test_a_gateway_that_gives_every_reply_one_id_loses_no_request(cli, ledger):
    def lines(number):
        usage = {"input_tokens": 1_000 * number, "cache_read_input_tokens": 0}
        common = {"sessionId": "s", "timestamp": f"2026-09-20T12:0{number}:00Z"}
        yield common | {"type": "user", "uuid": f"u{number}", "parentUuid": f"a{number - 1}"}
        message = {"id": "msg_1", "model": "claude-sonnet-5", "usage": usage}
        yield common | {"type": "assistant", "uuid": f"a{number}", "parentUuid": f"u{number}", "message": message}

    assert counted(cli, ledger(*lines(1), *lines(2), *lines(3))) == (3, 6_000)


def test_a_response_whose_input_grew_as_it_streamed_is_one_request(cli, ledger):
    def line(minute, uuid, parent, tokens):
        message = {"id": "m", "model": "claude-sonnet-5", "usage": {"input_tokens": tokens}}
        times = {"timestamp": f"2026-09-20T12:0{minute}:00Z", "uuid": uuid, "parentUuid": parent}
        return {"type": "assistant", "sessionId": "s", "message": message} | times

    assert counted(cli, ledger(line(0, "a", None, 100), line(1, "b", "a", 500), line(2, "c", "b", 900))) == (1, 900)


def test_copies_keep_each_field_that_either_has(cli, ledger):
    path = ledger(
        row(request_id="a", project="shop", cache_write_tokens=None, team="web"),
        row(request_id="a", conversation_id="c", output_tokens=9, cache_write_tokens=400, timestamp=None, env="prod"),
    )
    query = "select project, conversation_id, output_tokens, cache_write_tokens, team, env, day from requests"
    (merged,) = cli("sql", query, path, "--json").json["rows"]
    assert list(merged.values()) == ["shop", "c", 9, 400, "web", "prod", "2026-09-20"]


def test_a_counter_names_the_predecessor_in_its_own_conversation(cli, ledger):
    def chat(name, start, size):
        yield turn(start, size, 0, conversation_id=name, request_id="1")
        yield turn(start + 20, 500, 0, 0, conversation_id=name, request_id="2")
        yield turn(start + 40, size + 1_000, 0, conversation_id=name, request_id="3", previous_request_id="1")

    misses = cli("misses", ledger(*chat("a", 0, 20_000), *chat("b", 5, 50_000)), "--json").json["misses"]
    assert sorted(each["repaid_tokens"] for each in misses) == [20_000, 50_000]


@pytest.mark.parametrize(("suffix", "pack"), [(".gz", gzip.compress), (".zst", zstandard.compress)])
@pytest.mark.parametrize("timestamp", ["2026-09-20T12:00:00Z", None])
def test_a_log_that_grew_beside_its_compressed_twin_counts_once(cli, ledger, suffix, pack, timestamp):
    twin = Path(f"logs/a.jsonl{suffix}")
    packed = pack(ledger(*[row(timestamp=timestamp)] * 2, name="logs/a.jsonl").read_bytes())
    twin.write_bytes(packed)
    ledger(*[row(timestamp=timestamp)] * 3, name="logs/a.jsonl")
    assert counted(cli, "logs") == (3, 3_000)
    ledger(row(sent_tokens=7), name="logs/a.jsonl")
    assert counted(cli, "logs") == (3, 2_007)


def test_downloads_that_overlap_count_once(cli, ledger):
    ledger(*growing(0, 5, exported_at="monday"), name="logs/a.jsonl")
    ledger(*growing(4, 9, team="web", exported_at="friday"), name="logs/b.jsonl")
    ledger(*growing(8, 10)[::-1], name="logs/c.jsonl")
    assert counted(cli, "logs") == (11, 11_000 + 55)
    assert counted(cli, "logs", "--where", "team=web")[0] == 6
    assert "4 rows repeated" in cli("report", "logs", "--json").notices["overlap"]


def test_a_download_without_ids_repeats_a_log_with_them(cli, ledger):
    ledger(*(each | {"request_id": f"r{index}"} for index, each in enumerate(growing(0, 3))), name="logs/a.jsonl")
    ledger(*growing(0, 3), name="logs/b.jsonl")
    assert counted(cli, "logs")[0] == 4


@pytest.mark.parametrize(
    ("other", "requests"),
    [
        ([plain(0, 1_000), plain(61), plain(540, 1_009)], 13),
        (growing(0, 9, host="b"), 20),
        (growing(0, 9, project="b"), 20),
    ],
)
def test_two_servers_keep_rows_that_are_equal_by_chance(cli, ledger, other, requests):
    ledger(*growing(0, 9, host="a", project="a"), name="logs/a.jsonl")
    ledger(*other, name="logs/b.jsonl")
    assert counted(cli, "logs")[0] == requests
    imported(cli, "logs/a.jsonl")
    assert imported(cli, "logs/b.jsonl") == (requests - 10, 0, 0)
    assert counted(cli, "history") == counted(cli, "logs", "--history", "history") == counted(cli, "logs")
    assert imported(cli, "logs") == (0, 0, requests)


@pytest.mark.parametrize(
    "options", [["a.csv"], ["a.parquet", "--anonymize"], ["a.jsonl", "--where", "team=web"], ["a.csv", "--anonymize"]]
)
def test_a_log_beside_its_export_counts_once(cli, ledger, options):
    ledger(*script(project="shop", team="web"), row(timestamp=None), row(request_id="r"), name="logs/log.jsonl")
    before = cli("report", "logs", "--by", "project", "--json").json["groups"]
    cli("export", "logs", "-o", f"logs/{options[0]}", *options[1:])
    assert cli("report", "logs", "--by", "project", "--json").json["groups"] == before


def test_saved_results_are_no_ledgers(cli, ledger):
    ledger(*script(), name="logs/log.jsonl")
    for index, command in enumerate((["report"], ["report", "--by", "day"], ["misses"], ["conversation", "c"])):
        for form in ("csv", "json"):
            write(f"logs/{index}.{form}", cli(*command, "logs/log.jsonl", "--format", form).out)
    assert cli("check", "logs", "--min-reuse", "50%", "--save-baseline", "logs/baseline.json").code == 0
    assert counted(cli, "logs") == (12, 306_000)
    cli("report", "logs/0.csv").refused("a result that cachecost gave")


def providers_report(*days: tuple[int, int, int], model: str | None = "claude-sonnet-5-20260101") -> Path:
    """Each day is (day of September, uncached tokens, tokens read)."""
    buckets = [
        {
            "starting_at": f"2026-09-{day}T00:00:00Z",
            "results": [{"model": model, "uncached_input_tokens": uncached, "cache_read_input_tokens": read}],
        }
        for day, uncached, read in days
    ]
    return write("provider.json", json.dumps({"data": buckets}))


@pytest.mark.parametrize(
    ("days", "model", "sent", "read"),
    [
        ([(20, 800, 1_200)], "claude-sonnet-5-20260101", 2_000, 1_200),
        ([(20, 800, 1_200)], None, 2_000, 1_200),
        ([(19, 50, 0), (20, 900, 2_000)], "claude-sonnet-5", 2_950, 2_000),
        ([(20, 800, 1_200)], "claude-opus-5", 4_000, 2_400),
    ],
)
def test_a_providers_report_adds_only_what_the_log_lacks(cli, ledger, days, model, sent, read):
    paths = ledger(*[row(cache_read_tokens=600)] * 2), providers_report(*days, model=model)
    totals = cli("report", *paths, "--json").json["totals"]
    assert (totals["sent_tokens"], totals["cache_read_tokens"]) == (sent, read)
    for path in reversed(paths):
        imported(cli, path)
    assert cli("report", "history", "--json").json["totals"] == totals


def test_other_sums_count_unless_they_are_the_logs_own(cli, ledger):
    log = ledger(row(), row())
    for tokens, expected in ((2_000, 2_000), (2_001, 4_001)):
        sums = ledger(row(timestamp="2026-09-20", bucket_requests=2, sent_tokens=tokens), name="sums.jsonl")
        assert counted(cli, log, sums)[1] == expected


def test_ids_that_restart_add_to_the_history(cli, ledger):
    for day in range(2):
        rows = (plain(day * 86_400 + number, request_id=str(number)) for number in range(3))
        assert imported(cli, ledger(*rows)) == (3, 0, 0)
    assert counted(cli, "history") == (6, 6_000)


TABLE = "when,logged,engine,n,hits\n" + "".join(
    f"2026-09-20T12:0{row}:00Z,0{row + 1}/09/2026 10:00,claude-sonnet-5,900,100\n" for row in range(3)
)
RIGHT = {"timestamp": "when", "model": "engine", "sent_tokens": "n", "cache_read_tokens": "hits"}


def mapped(**changes) -> list[str]:
    return [f"--map={field}={column}" for field, column in (RIGHT | changes).items() if column]


@pytest.mark.parametrize(
    "wrong",
    [
        mapped(sent_tokens=None, uncached_tokens="n"),
        mapped(cache_read_tokens=None),
        mapped(timestamp=None),
        [*mapped(timestamp="logged"), "--date-order", "mdy"],
        mapped(project="hits"),
    ],
)
def test_a_corrected_map_replaces_the_earlier_reading(cli, wrong):
    path = write("usage.csv", TABLE)
    imported(cli, path, *wrong)
    write(path, TABLE + TABLE.splitlines()[1].replace("12:00", "13:00"))
    right = cli("sql", "select * exclude (source) from requests", path, *mapped(), "--json").json["rows"]
    assert counted(cli, path, *mapped(), "--history", "history") == (4, 3_600)
    assert imported(cli, path, *mapped()) == (1, 3, 0)
    assert cli("sql", "select * exclude (source) from requests", "history", "--json").json["rows"] == right
    assert cli("check", "history", "--since", "2026-09-20", "--min-reuse", "10%").code == 0
    # And back again.
    assert imported(cli, path, *wrong) == (0, 4, 0) and counted(cli, "history")[0] == 4


def test_a_corrected_map_reaches_a_rotated_file_and_a_new_download(cli):
    wrong, header = mapped(sent_tokens=None, uncached_tokens="n"), TABLE.splitlines()[0]
    imported(cli, write("usage.csv", TABLE), *wrong)
    assert imported(cli, Path("usage.csv").rename("usage.csv.1"), *mapped()) == (0, 3, 0)
    newest_first = write("usage.csv.1", "\n".join([header, *TABLE.splitlines()[:0:-1]]))
    assert imported(cli, newest_first, *wrong) == (0, 3, 0)
    assert counted(cli, "history") == (3, 3_000)


def test_other_requests_under_the_same_name_replace_nothing(cli):
    imported(cli, write("usage.csv", TABLE), *mapped())
    assert imported(cli, write("usage.csv", TABLE.replace("900", "800")), *mapped()) == (3, 0, 0)
    assert imported(cli, write("usage.csv", TABLE.replace("-20T", "-21T")), *mapped(project="hits")) == (3, 0, 0)


def test_a_table_imported_one_model_at_a_time_keeps_both(cli):
    rows = [{"ts": "2026-09-20T12:00:00Z", "model": model, "n": 900, "cached_tokens": 100} for model in "ab"]
    path = write("usage.json", json.dumps(rows))
    imported(cli, path, "--only", "model=a", "--map", "sent_tokens=n")
    assert imported(cli, path, "--only", "model=b", "--map", "uncached_tokens=n") == (1, 0, 0)


def test_a_later_download_of_daily_sums_replaces_its_unfinished_day(cli, ledger):
    for tokens in (5_000, 9_000):
        imported(cli, ledger(row(timestamp="2026-09-20", bucket_requests=5, sent_tokens=tokens)))
    assert counted(cli, "history") == (5, 9_000)


def download(name: str, days: range, cut_short: tuple[int, ...] = (), more: int = 0) -> Path:
    """Each day has 10 requests and 1,000 tokens times its date, and a nightly job's 2 and 50. Half, if cut short."""
    lines = ["date,model,team,requests,prompt_tokens,total_tokens"]
    for day in days:
        requests, tokens = (5, 500 * day) if day in cut_short else (10, 1_000 * day + more)
        lines += [f"2026-09-{day:02},gpt-5,web,{requests},{tokens},{tokens + 7}", f"2026-09-{day:02},gpt-5,job,2,50,57"]
    return write(f"downloads/{name}.csv", "\n".join(lines) + "\n")


# Days 1 to 9, each once.
NINE_DAYS = (9 * 12, 1_000 * 45 + 9 * 50)


@pytest.mark.parametrize("way", ["read together", "imported together", "one by one", "latest first", "as they come"])
def test_a_day_that_one_download_cut_short_counts_as_another_has_it(cli, way):
    downloads = [("a", range(1, 6), (5,)), ("b", range(3, 8), (7,)), ("c", range(5, 10), (5,))]
    for each in reversed(downloads) if way == "latest first" else downloads:
        path = download(*each)
        if "together" not in way:
            imported(cli, "downloads" if way == "as they come" else path)
    if way == "imported together":
        imported(cli, "downloads")
    assert counted(cli, "downloads" if way == "read together" else "history") == NINE_DAYS
    if way != "read together":
        assert counted(cli, "downloads", "history") == NINE_DAYS
        assert imported(cli, "downloads")[:2] == (0, 0)


@pytest.mark.parametrize("days", [range(1, 10), range(8, 10)])
def test_sums_of_two_servers_add_up_though_their_nightly_jobs_are_equal(cli, days):
    download("one", days), download("other", days, more=1)
    web = cli("report", "downloads", "--where", "team=web", "--json").json["totals"]
    assert web["sent_tokens"] == 2 * 1_000 * sum(days) + len(days)


def test_a_version_2_history_opens(cli):
    """fixtures/stored/README.md lists its rows."""
    shutil.copytree(FIXTURES / "stored/history-2", "history")
    assert counted(cli, "history") == (3, 2_700)


def test_a_reading_that_version_1_stored_is_replaced(cli):
    """The stored rows came from stdin, and sent 1,000 tokens."""
    shutil.copytree(FIXTURES / "stored/history-1-with-text", "history")
    rows = "".join(f"{json.dumps(plain(60 * number, 900, output_tokens=7))}\n" for number in range(3))
    result = cli("import", "-", "--history", "history", "--json", stdin=rows).json
    assert (result["added_requests"], result["updated_requests"]) == (0, 3)
    assert counted(cli, "history") == (3, 2_700)


@pytest.mark.parametrize(
    "command",
    [["export", "-o", name] for name in ("other.csv", "other.jsonl", "other.parquet", "other.html")]
    + [["check", "--min-reuse", "1%", option, "other.xml"] for option in ("--junit", "--save-baseline")],
)
def test_an_output_replaces_only_a_file_of_its_own_kind(cli, ledger, command):
    path, target = ledger(*script()), write_jsonl(command[-1], [row()])
    before = target.read_bytes()
    cli(*command, path).refused("will not replace")
    assert target.read_bytes() == before
    write(target, "")
    assert [cli(*command, path).code for _ in range(2)] == [0, 0]
