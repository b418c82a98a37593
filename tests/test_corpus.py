"""Real ledgers, against totals that were counted independently."""

import csv

import pytest

FORTNIGHT = ("--days", "14", "--until", "2026-09-20", "--timezone", "UTC")
CLAUDE_CODE_FOLDERS = [
    "JanDeDobbeleer+oh-my-posh",
    "chiphuyen+sniffly",
    "entireio+auth-go",
    "entireio+entire-graph",
    "ingo-eichhorst+Irrlicht",
    "marot+spotter",
]
COUNTS = ("requests", "sent_tokens", "cache_read_tokens")


def expected_totals(corpus) -> dict[str, dict[str, int]]:
    with open(corpus / "expected.tsv", encoding="utf-8", newline="") as file:
        lines = csv.DictReader(file, delimiter="\t")
        return {line["folder"]: {name: int(line[name]) for name in COUNTS} for line in lines}


@pytest.mark.parametrize("name", ["ledger.jsonl", "ledger.sqlite"])
def test_table_ledger_shows_the_figures_it_was_built_to_have(cli, corpus, name):
    command = ("report", corpus / "table" / name, "--prices", corpus / "table/prices.yaml", *FORTNIGHT)
    lines = [" ".join(line.split()) for line in cli(*command).out.splitlines()]
    assert lines[:8] == [
        "In the 14 days to 2026-09-20 (used on 10 of them)",
        "requests measured 2,274",
        "tokens sent 269,761,770",
        "tokens the provider had already seen 247,625,182",
        "that share 91.8%",
        "requests that reused 99% or more 25.3%",
        "what they cost $10.38",
        "what they would have cost with no reuse $58.51",
    ]
    assert any("5.6 times less, $48.13 not spent" in line for line in lines)
    large = cli(*command, "--json").json["large"]
    assert large["requests"] == 1_208
    assert (f"{large['reuse_p50']:.1%}", f"{large['near_full_share']:.1%}") == ("98.6%", "41.2%")


@pytest.mark.parametrize("folder", CLAUDE_CODE_FOLDERS)
def test_claude_code_totals_match_with_nothing_unpriced(cli, corpus, folder):
    report = cli("report", corpus / "claude-code" / folder, "--json").json
    assert {name: report["totals"][name] for name in COUNTS} == expected_totals(corpus)[f"claude-code/{folder}"]
    assert report["totals"]["unpriced_requests"] == report["input"]["rejected_rows"] == 0


def test_all_claude_code_folders_together_give_the_sum(process, corpus):
    expected = [row for folder, row in expected_totals(corpus).items() if folder.startswith("claude-code/")]
    assert len(expected) == len(CLAUDE_CODE_FOLDERS)
    totals = process("report", corpus / "claude-code", "--json").json["totals"]
    assert {name: totals[name] for name in COUNTS} == {name: sum(row[name] for row in expected) for name in COUNTS}
