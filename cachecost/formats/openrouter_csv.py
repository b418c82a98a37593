"""OpenRouter's activity export: a flat table whose columns are known."""

from cachecost.formats.columns import normalised
from cachecost.formats.table import Preset

PRESET = Preset(
    name="openrouter-csv",
    marks=frozenset(map(normalised, ("generation_id", "model_permaslug"))),
    columns={
        "timestamp": "created_at",
        "model": "model_permaslug",
        "service_tier": "variant",
        "sent_tokens": "tokens_prompt",
        "cache_read_tokens": "tokens_cached",
        "output_tokens": "tokens_completion",
        "recorded_cost_usd": "cost_total",
        "request_id": "generation_id",
        "project": "app_name",
    },
    provider="openrouter",
)
