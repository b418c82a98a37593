"""What may leave the program. Every secret and every prompt here has the word marmalade."""

import base64
import json
import random
import shutil
import time
import uuid
import zipfile
from pathlib import Path

import duckdb
import pytest
from support import FIXTURES, row, script, turn, write, write_jsonl

from cachecost.labels import without_keys
from cachecost.sources.history import new_part

HISTORY = Path("history")
LABELS = [
    "web",
    "Research and Development",
    "Acme Inc.",
    "customer support bot",
    "/srv/my side project/app v2",
    "alice@example.com",
    "arn:aws:sts::123456789012:assumed-role/App/run",
    "env=prod",
    "getUserAccountSettingsByIdV2",
    "検索チーム",
    "123e4567-e89b-12d3-a456-426614174000",
    "<b>bold</b>",
    "env=production",
    "CustomerSupportAgentV2Prod3b",
    "hf_summarization_v2",
    "(task-summarization)",
    "Token Economics",
    "/docs/Getting%20Started",
]
OTHERS = [
    "Where is my marmalade?",
    "The marmalade ships today.",
    "User: marmalade",
    "summarise the marmalade report",
    "marmalade\nplease",
    "marmalade在哪里。",
    "marmalade" * 30,
    "sk-marmalade-0000",
    "Bearer marmalade",
    "ghp_marmalade0000",
    "eyJhbGciOiJub25lIn0.marmalade.x",
    "sid=marmalade; theme=dark",
    "admin:marmalade@db.internal",
    "https://gw.example.com/v1/sk-ant-marmalade-0000000000/messages",
    "/srv/app/marmalade.py crashes. Please fix it.",
    "Marmalade Smith, DOB 1970-01-01, HIV positive",
    "marmalade7Qx2Zk9Lp4Rt8Vw",
    "denied(sk-marmalade-0000)",
    "7|sk-marmalade-0000",
    "Bearer%20marmalade",
    "BEARER marmalade",
    "Token ab1marmalade",
    "lsv2_pt_marmalade0",
    "curl -u bob:marmalade",
    "--password marmalade",
    "marmalade\vplease",
    *(space.join(["marmalade", "is", "all", "that", "they", "eat"]) for space in ("%20", "\t", "\xa0")),
]


def kept_text(*paths: Path) -> str:
    """All that some files and folders hold, Parquet unpacked."""
    files = [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
    assert files
    return "".join(
        str(duckdb.execute("from read_parquet(?)", [str(file)]).fetchall())
        if file.suffix == ".parquet"
        else file.read_text(errors="replace")
        for file in files
    ).lower()


def everything_written(cli, home, *arguments) -> str:
    # A file that changed within the clock's last tick is not cached.
    time.sleep(0.03)
    for command in (
        ["import", "--history", "out/history"],
        ["check", "--save-baseline", "out/baseline.json", "--junit", "out/junit.xml"],
        ["export", "-o", "out/requests.csv"],
    ):
        assert cli(*command, *arguments).code == 0
    return kept_text(Path("out"), home)


def tag_names(cli, *arguments) -> set[str]:
    query = "select distinct unnest(map_keys(tags)) as name from requests"
    return {each["name"] for each in cli("sql", query, *arguments, "--json").json["rows"]}


@pytest.mark.parametrize("shape", ["table", "responses"])
def test_only_labels_are_kept_whatever_a_column_is_named(cli, home, shape):
    columns = {f"label_{index}": value for index, value in enumerate(LABELS)}
    extras = columns | {f"note_{index}": value for index, value in enumerate(OTHERS)}
    usage = {"prompt_tokens": 900, "prompt_tokens_details": {"cached_tokens": 0}}
    record = row() if shape == "table" else {"model": "gpt-5.5", "usage": usage}
    path = write_jsonl("log.jsonl", [record | extras] * 2)
    assert "marmalade" not in everything_written(cli, home, path)
    assert cli("sql", "select tags from requests", "out/history", "--json").json["rows"][0]["tags"] == columns


def test_a_name_rules_out_what_looks_like_a_label(cli, ledger):
    private = [
        "prompts",
        "Prompt Raw",
        "chatHistory",
        "outputs",
        "api_token",
        "X-Api-Key",
        "db_pass",
        "cookie_jar",
        "jwt",
    ]
    public = ["prompt_version", "api_key_name", "tenant_key", "message_count", "time_to_first_token", "token_type"]
    path = ledger(row(**dict.fromkeys(private + public, "marmalade")))
    # A key's name is also shown as `key`.
    assert tag_names(cli, path) == {*public, "key"}
    assert sorted(cli("doctor", path, "--json").json["sources"][0]["withheld"]) == sorted(private)
    cli("report", path, "--by", "prompts").refused("prompts is no tag", "--map project=prompts")


def test_a_flattened_column_is_judged_by_its_whole_name(cli, ledger):
    secrets = dict.fromkeys(["secrets.openai", "cookies.sessionid", "api_keys.0", "ada@example.com"], "marmalade")
    texts = dict.fromkeys(["prompt.user", "messages.0", "thinking", "tool_args"], "more marmalade")
    kept = {"prompt.name": "Help desk", "request.team": "Data Science", "reasoning": "high"}
    assert tag_names(cli, ledger(row(**secrets, **texts, **kept))) == set(kept)


def test_a_short_secret_goes_by_its_columns_name(cli, ledger):
    secrets = dict.fromkeys(["auth_code", "accessCode", "passcode", "tool_arguments"], "marmalade")
    assert tag_names(cli, ledger(row(**secrets, status_code="ok", country_code="DE"))) == {
        "status_code",
        "country_code",
    }


def test_a_baseline_hashes_an_address_from_a_url(cli, ledger):
    path = ledger(*[row(user="marmalade%40example.com")] * 2)
    assert cli("check", path, "--by", "user", "--save-baseline", "baseline.json").code == 0
    assert "marmalade" not in kept_text(Path("baseline.json"))


def test_one_sentence_shows_that_a_column_of_single_words_holds_prompts(cli, ledger):
    assert tag_names(cli, ledger(row(q="marmalade"), row(q="thanks"), row(q="Is it in stock?"))) == set()
    assert tag_names(cli, ledger(row(q="marmalade"), row(q="x" * 2_000))) == set()


def test_a_stray_in_a_long_column_of_labels_is_hidden_alone(cli, ledger):
    path = ledger(*[row(team="web")] * 99, row(team="sk-marmalade-0000"))
    groups = cli("report", path, "--by", "team", "--json").json["groups"]
    assert {each["key"]["team"]: each["requests"] for each in groups} == {"web": 99, "(hidden)": 1}


def test_a_filter_says_when_one_file_lacks_its_tag(cli, ledger):
    ledger(row(team="web"), name="logs/a.jsonl")
    ledger(row(team="web", sent_tokens=5), row(team="Who ate the marmalade?"), name="logs/b.jsonl")
    assert "logs/b.jsonl" in cli("report", "logs", "--where", "team=web", "--json").notices["tag_withheld"]


def test_a_url_loses_its_user_password_and_query(cli, home, ledger):
    url = "https://me:marmalade@llm.example.com/v1/chat?key=marmalade#marmalade"
    path = ledger(*[row(endpoint=url, project=url, route="/v1/chat?k=marmalade")] * 2)
    assert "marmalade" not in everything_written(cli, home, path)
    (kept,) = cli("sql", "select distinct endpoint, project, route from requests", path, "--json").json["rows"]
    assert list(kept.values()) == ["https://llm.example.com/v1/chat"] * 2 + ["/v1/chat"]


def test_text_in_a_field_is_hashed_and_still_chains(cli, home, ledger):
    path = ledger(*script(breaks=[7], conversation_id="Where is my marmalade?", client_version="sid=marmalade"))
    assert "marmalade" not in everything_written(cli, home, path)
    (miss,) = cli("misses", path, "--json").json["misses"]
    assert (miss["repaid_tokens"], miss["chain_inferred"]) == (26_000, False)


def test_neither_a_filter_nor_a_strangers_first_line_is_written_down(cli, home, ledger):
    ledger(*script(breaks=[7], api_key="marmalade"), name="logs/a.jsonl")
    write("logs/chat.log", "Hello, where is my marmalade?\nFine, thanks\n")
    time.sleep(0.03)
    run = cli("check", "logs", "--only", "api_key=marmalade", "--min-reuse", "99%", "--junit", "junit.xml")
    assert run.code == 1 and "marmalade" not in kept_text(home, Path("junit.xml"))


def test_rows_that_another_build_cached_are_removed(cli, home, ledger):
    stale = write(home / ".cache/cachecost/rows/other/manifest", "marmalade")
    path = ledger(row())
    time.sleep(0.03)
    cli("report", path)
    assert not stale.parent.exists()


def test_a_baseline_compares_addresses_by_their_hashes(cli, ledger):
    def day(number, user, breaks):
        turns = [(chat, index) for chat in range(20) for index in range(10)]
        return [
            turn(
                number * 86_400 + chat * 400 + index * 20,
                30_000 + 1_000 * index,
                15_000 if index in (0, *breaks) else 29_000 + 1_000 * index,
                conversation_id=f"{number}{user}{chat}",
                project=f"{user}@marmalade.example",
                user=f"{user}@marmalade.example",
            )
            for chat, index in turns
        ]

    assert cli("check", ledger(*day(0, "a", [3, 6]), *day(0, "b", [])), "--save-baseline", "b.json").code == 0
    assert "marmalade" not in Path("b.json").read_text()
    # Held against the mean of both, as it would be with no match in the baseline, `a` alone would fail.
    assert cli("check", ledger(*day(1, "a", [3, 6])), "--baseline", "b.json").code == 0
    assert cli("check", ledger(*day(1, "b", [3, 6])), "--baseline", "b.json").code == 1


def bodies(name: str) -> Path:
    rules = "".join(f"Rule {number} is to be brief and to stay polite.\n" for number in range(300))
    system = "# Intro\nHello.\n# Marmalade stock\nJars of marmalade left at 12:{:02}:00\n# Rules\n" + rules
    messages = [{"role": ("user", "assistant")[index % 2], "content": f"text {index}"} for index in range(12)]
    requests = (
        {
            "model": "gpt-5.5",
            "messages": [{"role": "system", "content": system.format(turn)}, *messages[: 2 * turn + 1]],
        }
        for turn in range(6)
    )
    return write_jsonl(name, ({"conversation_id": "c", "request": each} for each in requests))


def test_ci_gets_the_place_of_a_block_and_not_its_words(cli, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    run = cli("check", bodies("pairs.jsonl"), "--junit", "junit.xml")
    written = kept_text(Path("junit.xml"), Path("summary.md")) + run.out.lower()
    # "# Intro\nHello.\n" has 15 bytes, and the heading after it 18.
    assert run.code == 1 and "at byte 33" in written and "marmalade" not in written


def test_a_baseline_knows_a_moving_block_by_its_hash(cli):
    assert cli("check", bodies("pairs.jsonl"), "--save-baseline", "b.json").code == 0
    assert "marmalade" not in kept_text(Path("b.json"))
    old = json.loads(Path("b.json").read_text()) | {"cachecost_baseline": 1}
    del old["prompts"]
    write("old.json", json.dumps(old | {"moving_blocks": ["Marmalade stock, moving part"]}))
    write("other.json", json.dumps(old | {"moving_blocks": ["Intro"]}))
    codes = [cli("check", "pairs.jsonl", "--baseline", name).code for name in ("b.json", "old.json", "other.json")]
    assert codes == [0, 0, 1]


def test_a_page_names_no_file(cli, ledger):
    ledger(*script(calls=1, team="web"), "{cut", name="marmalade/marmalade.jsonl")
    write("marmalade/marmalade.json", '{"retries": 3}')
    prices = write("marmalade/prices.yaml", "models: {claude-sonnet-5: {input: 3}}")
    cli("import", ledger(row(team="web")), "--history", "marmalade-kept")
    cli(
        "export",
        "marmalade",
        "--prices",
        prices,
        "--history",
        "marmalade-kept",
        "--where",
        "team=web",
        "-o",
        "marmalade.html",
    )
    page = kept_text(Path("marmalade.html"))
    assert "marmalade" not in page and "--where team=web" in page and "skipped 1 of 14 rows" in page


@pytest.mark.parametrize("name", ["out.csv", "out.html"])
def test_anonymous_exports_lose_the_account_and_keep_the_price(cli, ledger, name):
    models = [
        "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-sonnet-5",
        "projects/marmalade/locations/global/publishers/google/models/gemini-2.5-pro",
        "ft:gpt-4o-2024-08-06:marmalade:marmalade:a1",
    ]
    path = ledger(*(row(model=model) for model in models))
    cli("export", path, "--anonymize", "-o", name)
    assert not any(word in kept_text(Path(name)) for word in ("marmalade", "123456789012:"))
    if name == "out.csv":
        assert cli("report", name, "--json").json["totals"] == cli("report", path, "--json").json["totals"]


def test_a_history_that_holds_text_opens_whole_and_sends_none_on(cli, home):
    """fixtures/stored/README.md lists its rows."""
    shutil.copytree(FIXTURES / "stored/history-1-with-text", HISTORY)
    assert tag_names(cli, HISTORY) == {"team", "api_token", "note", "url"}
    doctor = cli("doctor", HISTORY, "--json")
    assert doctor.json["sources"][0]["withheld"] == ["api_token", "note", "url"]
    assert "cachecost import history --history NEW" in doctor.notices["history_holds_text"]
    assert "marmalade" not in everything_written(cli, home, HISTORY)
    assert tag_names(cli, "out/history") == {"team", "url"}
    assert cli("report", "out/history", "--json").json["totals"] == cli("report", HISTORY, "--json").json["totals"]
    assert "history_holds_text" not in cli("doctor", "out/history", "--json").notices


KEY_IN_PATH = "sk-ant-api03-marmalade0000"


@pytest.mark.parametrize(
    "name",
    [
        f"{KEY_IN_PATH}/usage.jsonl",
        f"usage_{KEY_IN_PATH}.jsonl",
        "usage?api_key=marmalade.jsonl",
        "ghp_marmalade0000.json",
    ],
)
@pytest.mark.parametrize("packed", [False, True])
def test_a_key_in_a_path_is_neither_kept_nor_shown(cli, home, name, packed):
    given = write_jsonl(Path("logs", name), [*script(breaks=[5]), "{cut"])
    if packed:
        with zipfile.ZipFile("logs.zip", "w") as archive:
            archive.write(given)
        given = Path("logs.zip")
    # Only a file that has been at rest enters the row cache.
    time.sleep(0.05)
    runs = [
        cli("import", given, "--history", HISTORY),
        cli("doctor", given, "--json"),
        cli("check", given, "--min-reuse", "99%", "--json"),
        cli("advise", given, "--json"),
        cli("sql", "select source, origin from requests", given),
        cli("export", given, "-o", "out.csv"),
        cli("report", given, "--map", "model=nothing"),
    ]
    assert [run.code for run in runs] == [0, 0, 1, 0, 0, 0, 2]
    stored = duckdb.sql(f"select distinct origin from '{HISTORY}/*.parquet'").fetchall()
    kept = [path.read_bytes() for path in (Path("out.csv"), *home.rglob("*")) if path.is_file()]
    assert [each for each in (*runs, *stored, *kept) if "marmalade" in str(each)] == []


def test_rows_stored_with_a_key_in_their_path_still_match_their_file(cli):
    """With no time and no id, the path is all that tells a row from its like in another file."""
    paths = [write_jsonl(f"{KEY_IN_PATH}{number}/usage.jsonl", [row(timestamp=None)] * 3) for number in range(2)]
    assert cli("import", paths[0], "--history", HISTORY).code == 0
    (part,) = HISTORY.iterdir()
    duckdb.sql(f"copy (select * replace ('{paths[0].absolute()}' as origin) from '{part}') to 'old.parquet'")
    part.unlink()
    Path("old.parquet").rename(new_part(HISTORY, Path("old.parquet")))
    assert "marmalade" not in cli("sql", "select origin from requests", HISTORY).out
    added = [cli("import", path, "--history", HISTORY, "--json").json["added_requests"] for path in paths]
    assert (added, cli("report", HISTORY, "--json").json["totals"]["requests"]) == ([0, 3], 6)


def test_a_history_is_read_from_a_folder_with_a_key_in_its_name(cli):
    assert cli("import", write_jsonl("usage.jsonl", [row()]), "--history", KEY_IN_PATH).code == 0
    run = cli("report", KEY_IN_PATH, "--json")
    assert run.json["totals"]["requests"] == 1 and "marmalade" not in run.out


@pytest.mark.parametrize(
    "path",
    [
        "model=claude-sonnet-5-20250929/cache_key=a/x.csv",
        "task-summarization-of-tickets/sk-2026-09-20.jsonl",
        "max_token=4096/eos_token=true/token=50.jsonl",
        r"C:\logs\token=5\usage.jsonl",
        "projects/-Users-sk-projects-BillingService-v2/a.jsonl",
        "sk_test_runs/xai-grok-4-fast-reasoning-20260920T101500Z.jsonl",
    ],
)
def test_other_paths_stay(path):
    assert without_keys(path) == path


def test_random_keys_do_not_pass_for_words():
    chance = random.Random(0)
    keys = [f"sk-{base64.urlsafe_b64encode(chance.randbytes(16)).decode()[:22]}" for _ in range(2000)]
    keys += [f"sk-lf-{uuid.UUID(int=chance.getrandbits(128))}" for _ in range(2000)]
    assert [key for key in (*keys, "password=hunter2") if without_keys(key) == key] == []


def test_a_source_is_selected_by_its_real_path(cli):
    paths = [write_jsonl(f"{KEY_IN_PATH}{count}/usage.jsonl", [row()] * count) for count in (1, 2)]
    assert cli("report", *paths, "--where", f"source={paths[1]}", "--json").json["totals"]["requests"] == 2
