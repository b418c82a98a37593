"""Names as ledgers spell them, and the `prices` command."""

from datetime import date
from decimal import Decimal

import pytest
from support import row, usd

# USD per million uncached tokens on 2026-09-20. Bedrock's non-global endpoints cost 1.1 times the list.
INPUT_RATES = {
    "claude-sonnet-4-5-20250929": "3",
    "claude-opus-4-1-20250805": "15",
    "claude-opus-4-20250514": "15",
    "claude-3-5-haiku-20241022": "0.80",
    "claude-3-7-sonnet-latest": "3",
    "claude-opus-4-6[1m]": "5",
    "Claude-Opus-4.6": "5",
    "anthropic/claude-sonnet-4.6": "3",
    "openrouter/anthropic/claude-haiku-4.5": "1",
    "global.anthropic.claude-sonnet-4-5-20250929-v1:0": "3",
    "us.anthropic.claude-sonnet-4-5-20250929-v1:0": "3.30",
    "bedrock/converse/eu.anthropic.claude-opus-4-6-v1": "5.50",
    "us.anthropic.claude-sonnet-4-20250514-v1:0": "3",
    "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-sonnet-4-6": "3.30",
    "vertex_ai/claude-haiku-4-5@20251001": "1",
    "litellm_proxy/claude-sonnet-5": "2",
    "gpt-4o-2024-08-06": "2.50",
    "gpt-4.1-2025-04-14": "2",
    "gpt-5-mini": "0.25",
    "gpt-5.4-mini": "0.75",
    "azure/gpt-5.2": "1.75",
    "openai/gpt-5.6-luna": "0.20",
    "models/gemini-2.5-pro": "1.25",
    "gemini/gemini-2.5-pro": "1.25",
    "google/gemini-3.1-pro-preview": "2",
    "xai/grok-4.3": "1.25",
    "deepseek/deepseek-v4-pro": "0.66",  # A Sunday, so off-peak.
}
NEAR_NAMES = [
    "claude",
    "sonnet",
    "claude-sonnet",
    "claude-sonnet-9",
    "claude-sonnet-5-9",
    "claude-sonnet-55",
    "claude-opus-5-turbo",
    "claude-opus-4-6-distilled",
    "my-claude-sonnet-5",
    "us.anthropic.claude-sonnet-5-9",
    "gpt-5.55",
    "gpt-5.5-homemade",
    "gpt-4o-ultra",
    "gemini-2.5-pro-max",
    "deepseek-v4-pro-distill",
    "acme/claude-sonnet-5",
    "ollama/gpt-5.5",
]


def costs_by_model(cli, ledger, names) -> dict:
    run = cli("report", ledger(*(row(model=name) for name in names)), "--json")
    return {group["key"]["model"]: group["cost_usd"] for group in run.json["groups"]}


def test_real_names_get_their_models_price(cli, ledger):
    expected = {name: usd((1_000, rate)) for name, rate in INPUT_RATES.items()}
    assert costs_by_model(cli, ledger, INPUT_RATES) == expected


def test_near_names_are_never_priced(cli, ledger):
    assert costs_by_model(cli, ledger, NEAR_NAMES) == dict.fromkeys(NEAR_NAMES)


def test_unknown_tier_is_priced_as_standard_with_a_notice(cli, ledger):
    run = cli("report", ledger(row(service_tier="platinum")), "--json")
    assert run.json["totals"]["cost_usd"] == usd((1_000, "2"))
    assert "platinum" in run.notices["unknown_multiplier"]


def test_prices_shows_the_resolved_model_its_rates_and_their_age(cli):
    (model,) = cli("prices", "us.anthropic.claude-sonnet-4-6", "--json").json["models"]
    (rate,) = (each for each in model["rates"] if each["current"])
    regional = Decimal("1.1")
    assert (model["resolved"], model["lifetime"]) == ("claude-sonnet-4-6", "5m")
    assert (rate["input"], rate["read"]) == (3 * regional, Decimal("0.30") * regional)
    assert rate["write"] == {"5m": Decimal("3.75") * regional, "1h": 6 * regional}
    for source in model["sources"]:
        assert source["age_days"] == max(0, (date.today() - date.fromisoformat(source["checked"])).days)


def test_prices_shows_each_dated_rate(cli):
    (model,) = cli("prices", "claude-sonnet-5-5", "--json").json["models"]
    assert [(rate["since"], rate["read"]) for rate in model["rates"]] == [
        (None, Decimal("0.20")),
        ("2026-10-07T00:00:00Z", Decimal("0.10")),
    ]


def test_prices_names_genai_prices_as_a_source(cli):
    assert "genai-prices" in cli("prices", "gpt-5.5").out


@pytest.mark.parametrize("output", ["terminal", "json", "markdown", "csv"])
def test_prices_lists_the_catalog(cli, output):
    run = cli("prices", "--format", output)
    assert run.code == 0 and "claude-sonnet-5" in run.out


def test_prices_of_an_unknown_model_gives_the_yaml_to_fill_in(cli):
    cli("prices", "acme-llm-9").refused("acme-llm-9", "input: RATE", "--prices")
