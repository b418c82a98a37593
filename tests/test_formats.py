"""Each folder of fixtures/ gives its expected rows. fixtures/README.md describes the layout."""

import csv
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import FIXTURES, usd

FOLDERS = sorted(path for path in FIXTURES.iterdir() if path.is_dir())
COUNTS = ("requests", "sent_tokens", "cache_read_tokens", "cache_write_tokens", "unpriced_requests")


def copied_sample(folder: Path) -> Path:
    sample = Path(shutil.copytree(folder / "sample", "sample"))
    for script in list(sample.rglob("*.sql")):
        with closing(sqlite3.connect(script.with_suffix(".db"))) as database:
            database.executescript(script.read_text(encoding="utf-8"))
        script.unlink()
    return sample


def expected_value(name: str, cell: str):
    if not cell:
        return None
    if name == "cost":
        terms = (term.split("x") for term in cell.split("+"))
        return usd(*((int(tokens), rate) for tokens, rate in terms))
    return int(cell) if name in COUNTS else cell


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_sample_gives_its_expected_rows(cli, folder):
    with open(folder / "expected.csv", encoding="utf-8", newline="") as file:
        expected = [
            {"requests": 1} | {name: expected_value(name, cell) for name, cell in line.items()}
            for line in csv.DictReader(file)
        ]
    fields = [name for name in expected[0] if name not in (*COUNTS, "cost")]
    options = shlex.split(path.read_text()) if (path := folder / "options.txt").exists() else []

    run = cli("report", copied_sample(folder), "--json", *options, *(f"--by={name}" for name in fields))

    groups = [group | group["key"] | {"cost": group["cost_usd"]} for group in run.json["groups"]]
    found = [{name: group[name] for name in expected[0]} for group in groups]

    def ordered(rows):
        return sorted(rows, key=lambda each: [each[name] or "" for name in fields])

    assert ordered(found) == ordered(expected)
    assert run.json["input"]["rejected_rows"] == 0, run.err
    assert "skipped_files" not in run.notices


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_sample_says_where_it_comes_from(folder):
    assert (folder / "README.md").read_text(encoding="utf-8").strip()


def test_formats_can_be_mixed_in_one_run(cli):
    samples = [FIXTURES / name / "sample" for name in ("native", "claude-code", "tesseract", "responses")]
    groups = cli("report", *samples, "--by", "format", "--json").json["groups"]
    assert sorted(group["requests"] for group in groups) == [4, 4, 6, 8]
