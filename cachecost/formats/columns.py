"""The names that people give to ledger columns."""

import re
from functools import lru_cache

from cachecost.formats.files import Record
from cachecost.formats.values import cell_text, unpacked
from cachecost.labels import HIDDEN, MAX_LABEL_CHARACTERS, may_name_labels
from cachecost.records import NATIVE_COLUMNS

# For each field, the usual names, best first. Case, spaces and punctuation do not matter.
# `input_tokens` may or may not include the cache; `total_tokens` only helps to settle that.
_ALIASES = {
    "timestamp": "ts start_time started_at start_time_ms start_time_unix_nano request_time sent_at requested_at"
    " request_timestamp called_at created_at created datetime datetime_utc timestamp_utc timestamp_ms created_at_ms"
    " event_time logged_at time_utc date_utc created_at_utc ts_ms epoch epoch_ms unix_time recorded_at occurred_at"
    " inserted_at time date",
    "model": "response_model resolved_model model_name model_id model_version request_model llm_model model_used"
    " model_slug",
    "provider": "provider_name llm_provider custom_llm_provider",
    "region": "inference_geo",
    "sent_tokens": "prompt_tokens prompt_token_count tokens_prompt total_prompt_tokens usage_prompt",
    "uncached_tokens": "uncached_input_tokens input_uncached_tokens non_cached_input_tokens"
    " input_tokens_uncached uncached_prompt_tokens",
    "input_tokens": "input_token_count total_input_tokens input_tokens_total tokens_in tokens_input in_tokens"
    " usage_input tokens_sent",
    "cache_read_tokens": "cached_tokens cache_read_input_tokens cached_input_tokens input_cached_tokens"
    " cached_prompt_tokens tokens_cached prompt_cache_hit_tokens cache_hit_tokens cached_content_token_count"
    " cache_read_input_token_count tokens_cache_read input_tokens_cached prompt_tokens_cached cached_token_count"
    " cached_read_tokens cache_read_token_count input_cache_read_tokens total_cached_tokens usage_cached cached_input"
    " cache_read cache_reads",
    "cache_write_tokens": "cache_creation_input_tokens cache_creation_tokens cache_write_input_tokens"
    " cache_write_input_token_count input_cache_write_tokens tokens_cache_write cache_write cache_writes"
    " cache_creation_input_token_count cached_write_tokens cache_write_token_count cache_created_tokens"
    " tokens_cache_creation cache_creation",
    "cache_write_short_tokens": "ephemeral_5m_input_tokens cache_write_5m_tokens cache_creation_5m_tokens"
    " ttl_30m_tokens",
    "cache_write_long_tokens": "ephemeral_1h_input_tokens cache_write_1h_tokens cache_creation_1h_tokens"
    " cache_write_1h ttl_12h_tokens",
    "output_tokens": "completion_tokens tokens_completion output_token_count candidates_token_count tokens_out"
    " tokens_output out_tokens total_output_tokens usage_output usage_completion tokens_received",
    "reasoning_tokens": "reasoning_output_tokens output_reasoning_tokens tokens_reasoning reasoning_token_count"
    " thinking_tokens tokens_thinking thoughts_token_count thoughts_tokens thought_tokens",
    "total_tokens": "total_token_count tokens_total",
    "recorded_cost_usd": "cost_usd total_cost_usd cost total_cost cost_total spend spend_usd",
    "request_id": "response_id message_id generation_id completion_id",
    "conversation_id": "session_id chat_id conversation session",
    "thread_id": "agent_id thread",
    "project": "project_id project_name",
    "client_version": "app_version cli_version sdk_version",
}
FIELDS = tuple(dict.fromkeys((*NATIVE_COLUMNS, *_ALIASES)))
TOKEN_FIELDS = tuple(field for field in FIELDS if field.endswith("_tokens"))
INPUT_FIELDS = ("sent_tokens", "uncached_tokens", "input_tokens")
TAG_OBJECTS = ("metadata", "tags", "labels")

_PREFIX = re.compile(r"\.|^(usage|llm|num|n)[_ ]|_details_")
_MONEY = re.compile(r"cost|pric(e|ing)|usd|limit|estimate")
# A count's name is read word by word. With a word that is not here, it is something else.
_WORD = re.compile(r"[0-9]+[a-z]?|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\s_.()\[\]/-]")
_MEANINGS = {
    word: meaning
    for meaning, words in {
        "tokens": "token tokens tok toks",
        "input": "input prompt in",
        "output": "output completion out",
        "cache": "cache cached",
        "read": "read reads",
        "hit": "hit hits",
        "miss": "miss",
        "write": "write writes written create created creation",
        "not": "no non not without",
        "fresh": "uncached noncached nocache fresh",
        "short": "5m",
        "long": "1h",
        "": "usage count num n of sum total accumulated cumulative cum running",
    }.items()
    for word in words.split()
}
_BY_MEANING = {
    frozenset(meanings.split()): field
    for field, spellings in {
        "input_tokens": ["input"],
        "output_tokens": ["output"],
        "uncached_tokens": ["fresh", "not cache", "cache miss"],
        "cache_read_tokens": ["cache", "cache read", "cache hit"],
        "cache_write_tokens": ["cache write"],
        "cache_write_short_tokens": ["cache write short"],
        "cache_write_long_tokens": ["cache write long"],
    }.items()
    for meanings in spellings
}
_REQUEST_COUNT = re.compile(
    r"(total|num|n|numberof)?(successful|completed)?(api|llm|model)?(requests|calls|(request|call)s?count)"
)
_PERIOD = re.compile(
    r"(usage|billing|request|run|log|event|start)?(day|date|hour|week|month|period|bucket)(start|utc)?|dt|lastactivity"
)
_MOMENT = re.compile(r"(?!.*(expir|reset|due|next|deadline))\w+?(at|time|timestamp|ed(?=.))(utc|iso|ms|unix)?")


@lru_cache(4096)
def normalised(name: str) -> str:
    """`Cached Tokens`, `cached_tokens` and `cachedTokens` as one name, and `Cached Tokens %` as another."""
    return re.sub(r"[\W_]+", "", name.lower().replace("%", "percent").replace("$", "usd"))


_RANKS = {
    normalised(name): (field, rank)
    for field in FIELDS
    for rank, name in enumerate([field, *_ALIASES.get(field, "").split()])
}


@lru_cache(4096)
def field_of(name: str) -> tuple[str, int] | None:
    """(field, rank) for a column name. Flattened names, as in `usage.prompt_tokens`, count for tokens."""
    if found := _RANKS.get(normalised(name)):
        return found
    if _MONEY.search(name.lower().replace("$", "usd")):
        return None
    # The longest ending wins: `gen_ai.usage.cache_read.input_tokens` is a cache read, not the input.
    for prefix in _PREFIX.finditer(name.lower()):
        found = _RANKS.get(normalised(name.lower()[prefix.end() :]))
        if found and found[0] in (*TOKEN_FIELDS, "model"):
            cached_input = found[0] in INPUT_FIELDS and "cach" in name.lower()[: prefix.end()]
            return None if cached_input else (found[0], found[1] + 100)
    return None


@lru_cache(4096)
def likely_field(name: str) -> str | None:
    """The field that an unusual name suggests. `input` may as well hold a prompt, so its values must agree."""
    if _REQUEST_COUNT.fullmatch(normalised(name)):
        return "bucket_requests"
    if _PERIOD.fullmatch(normalised(name)):
        return "timestamp"
    words = [word.lower() for word in _WORD.findall(name)]
    meanings = {_MEANINGS.get(word, "other") for word in words}
    # Hits are counted in requests, unless the name says tokens.
    if meanings & {"hit", "miss"} and "tokens" not in meanings:
        return None
    meanings -= {"tokens", ""}
    field = _BY_MEANING.get(frozenset(meanings - {"input"} or meanings))
    if not field and _MOMENT.fullmatch(normalised(name)):
        return "timestamp"
    return "sent_tokens" if field == "input_tokens" and "prompt" in words else field


def field_named(name: str) -> str:
    """The field that a name means, or "" if none."""
    return found[0] if (found := field_of(name)) else ""


def possible_field(name: str) -> str:
    """The field that a name means or else suggests, or "" if none."""
    return field_named(name) or likely_field(name) or ""


def known_column(name: str) -> bool:
    """Whether the name means a field."""
    return field_of(name) is not None


def tags_of(record: Record, prefix: str = "") -> dict[str, str]:
    """The record's scalar values that are no field, and those of its `metadata`."""
    tags: dict[str, str] = {}
    for name, value in record.items():
        if not prefix and name in TAG_OBJECTS and isinstance(inner := unpacked(value), dict):
            tags |= tags_of(inner, f"{name}.")
        elif may_name_labels(name) and (prefix or not field_of(name)) and (written := cell_text(value)):
            short = len(written) <= MAX_LABEL_CHARACTERS and written[0] not in "{["
            tags[prefix + name] = written if short else HIDDEN
    return tags
