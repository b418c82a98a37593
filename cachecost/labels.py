"""The one rule for what may leave the program: counts, times, prices, model names, ids and labels.

A label is a short value of one line that does not look like a credential, a cookie or a sentence. A URL is one
once it has lost its user, password and query. The patterns are written so that Python and DuckDB read them alike:
`queries/labels/` applies them to every row before it is kept.
"""

import hashlib
import re
from functools import cache, lru_cache
from typing import Literal

MAX_LABEL_CHARACTERS = 200
# Stands for a value that is no label. A reader gives it for one that is too long to be worth copying.
HIDDEN = "(hidden)"

_WORD = r"[^ ]*[A-Za-zÀ-ɏͰ-ӿ֐-ۿऀ-ॿ가-힣][^ ]*"
_SMALL_WORD = r"[a-zß-ÿα-ωа-я֐-ۿऀ-ॿ가-힣][^ ]*"
# What may stand before a key. Either slash, a dot or a dash would join the parts of a name.
_BEFORE_KEY = r"(?:^|[^\w./\\-]|%[0-9A-F]{2})"
PATTERNS = {
    "url_query": r"\?[^\s?]*=.*|(://[^\s?#]*)[?#].*",
    "url_user": r"(://)(?:[^/\s:]*:\S*|[^/\s]*)@",
    # Keys by their makers' prefixes, tokens, cookies and passwords before a host; and what is not one short line.
    "credential": "|".join(
        (
            _BEFORE_KEY + r"(?:sk-(?:\S{8}|\d{4})|[spr]k_(?:live|test)_|(?:gh[opsur]|github_pat|whsec)_\S{12})",
            r"/sk-\S{20}|\b(?:hf|gsk|r8|npm|sk)_[A-Za-z0-9]{16}|hooks\.slack\.com/|/webhooks?/\S{16}|/bot\d+:",
            _BEFORE_KEY + r"(?:(?:xox[a-z]|glpat|xai|pplx|nvapi|tvly)-[\w-]{20}|lsv2_\w{12})",
            r"(?:AKIA|ASIA)[A-Z0-9]{16}|AIza\S{20}",
            r"ya29\.\S{8}|eyJ[\w-]{8,}\.[\w-]{2}|-----BEGIN",
            _BEFORE_KEY + r"(?:(?i:bearer)(?:\s|%20)\S{8}|(?:Basic|Token) [\w+/]{2,}[A-Z0-9][\w+/=]{8})",
            r"(?:^|\s)(?:--[\w-]*(?:key|token|secret|password) \S|(?:-u|--user) \S+:\S)",
            r"(?:^|[;&\s])[\w.-]+=(?:[\w%.+/-]{14}|[\w%.+/-]{7,}\d)|^[\w.-]+=[^;]*; ?[\w.-]+=|^[^\s/:@]+:[^\s/@]+@\S",
            r"(?i:(?:key|token|secret|password|passwd|pwd|session|sid)['\x22]?(?:=|: ?['\x22]|: )\S)",
            r"[\n\r\v]",
            # A sentence whose spaces are written in another way.
            "(?:(?:%20|[\\t\xa0])[^/%\\t\xa0]+){5}",
        )
    ),
    # Text by its punctuation, by words that no name has, or by its length. Some scripts leave no spaces.
    "prose": "|".join(
        (
            r"\s.*[?!]|[?!]\s|\s.*[a-z]{4}\.(?:\s|$)|\s[a-z]+\.$|^(?i:user|human|assistant|system|ai): ",
            r"(?:^|\s)(?i:i|me|you|your|we|is|are|was|am|does|please|what|how|why|where|which)\s.*\s",
            r"[。？！，]|[぀-ゟ一-鿿]{7}|[぀-ヿ一-鿿฀-๿]{14}",  # noqa: RUF001
            rf"(?:{_WORD} +){{7}}",
        )
    ),
    # Too many words for a name, unless it is a path, a project or a model.
    "wordy": rf"(?:{_WORD} +(?:\S+ +)*){{4}}{_WORD}|\S +(?:{_SMALL_WORD} +){{2}}{_SMALL_WORD}",
    "path": r"^(?:~|[A-Za-z]:)?[/\\][^/\\]+[/\\]",
    # A key with no known prefix is a long run of very short `syllable`s. So are many ids.
    "long_run": r"[A-Za-z0-9+]{20,}",
    "syllable": r"[A-Z]?[a-z]+|[A-Z]+|\d+",
    # What loggers and spreadsheets write for an id that they lack, and what is left of a rounded one.
    "no_id": r"^(?i:un(?:defined|known|set)|none|null|nil|n/?a|nan|missing|empty|false|-1|-+|\?+|\[object object\]"
    r"|[<(\[](?:null|nil|none|na|empty|blank|missing|redacted)[>)\]]|redacted|#[a-z/0_]+[!?]?|#{3,}"
    r"|0[0-]{7,}|\d(?:[.,]\d{1,14})?e\+\d\d|[1-9]\d{14}0{3,})$",
}
# What matches none of this is one word in ASCII and no URL, and so needs no other test.
PATTERNS["suspect"] = rf"[^!-~]|\?|://|{PATTERNS['credential']}|{PATTERNS['no_id']}"
# A key within a path, where any sign may stand before it. A file's endings are no part of it.
_KEY_IN_PATH = (
    r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-F]{2}))(?:sk-(?:ant-|[\w-]{20})|[spr]k_(?:live|test)_"
    r"|(?:gh[opsur]|github_pat|whsec|lsv2)_\w{12}|(?:hf|gsk|r8|npm|sk)_[A-Za-z0-9]{16}"
    r"|(?:xox[a-z]|glpat|xai|pplx|nvapi|tvly)-[\w-]{20}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{20}"
    r"|ya29\.[\w-]{8}|eyJ[\w-]{8,}\.[\w-]+\.)[\w-]*"
    r"|(?i:(?<=api.key=)|(?<=apikey=)|(?<=[?&]key=)|(?<=token=)|(?<=secret=)|(?<=password=))"
    r"(?!sha256-)(?P<value>[^/\\&:\s]+?)(?=(?:\.[a-z0-9]{2,7}){0,2}(?:[/\\&:\s]|$))"
)
# Words and dates that only begin like a key, as in `xai-grok-4-fast-reasoning`.
_WORDS = r"(?!sk-ant-)[a-z]+(?:[-_]+(?:[A-Za-z][a-z]{0,14}(?:[A-Z][a-z]{2,14})*\d{0,2}|\d{1,8}(?:T\d+Z?|[a-z])?))+"
# A shorter value is a setting, as in the folder `max_token=4096`.
_SHORTEST_TOKEN = 8
# As agents name their thousands of logs. No key fits in that.
_NAMED_BY_NUMBER = re.compile(r"(?:agent-|rollout-)?[\da-fT-]*(?:\.jsonl)?")
_EMAIL = re.compile(r"[^\s@](?:@|%40)[^\s@]+\.[^\W\d_]")
_HASHED = re.compile(r"sha256:[0-9a-f]{16}")

# One word of a prompt, or a password, looks like any label. So a column's name counts too, by its last word:
# `api_key` holds a credential, and `api_key_name` a label.
_TRAILING = re.compile(r"(?:raw|str|string|json|value|plain|full|clean|old|new|\d+)+$")
_NAMES_TEXT = re.compile(
    r"(?:prompt|message|msg|content|text|body|query|queries|question|answer|reply|replies|instruction|preview|snippet"
    r"|excerpt|title|summary|transcript|utterance|history|subject|payload|request|response|completion|input|output)s?$"
    r"|^system$|arguments$"
)
_NAMES_CREDENTIAL = re.compile(
    r"(?:key|secret|password|passwd|passphrase|pwd|credential|cred|cookie|authori[sz]ation|header|signature)s?$"
    r"|(?:token|bearer|jwt|auth)$|^(?:pat|pin|otp)$|(?:auth|authori[sz]ation|access|verification|security|pass)code$"
)
_NAMES_NEITHER = re.compile(
    r"(?:cache|routing|partition|shard|sort|idempotency|project|issue|feature|flag|experiment|prompt|template)key$"
    r"|(?:tenant|team|org|group|route|model|job|task|agent|tool)key$"
    r"|(?:first|last|per)token$|^(?:is|has|num|total|n|api)?requests$|(?:cost|price|usd)(?:input|output)$"
)
# Flattening leaves the name of what a column holds in front, as in `secrets.openai`.
_UNDER_CREDENTIALS = re.compile(r"(?i)(?:secrets?|credentials?|cookies?|passwords?|api.?keys)\.")
# A name that only mentions one, as `cookie_jar` does, leaves it to the values, unless it ends like a label's.
_MENTIONS_TEXT = re.compile(
    r"\b(?:prompt|message|msg|content|text|query|question|answer|reply|input|output"
    r"|thinking|thought|reasoning|arg|argument|stdout|stderr|search term)s?\b"
)
_MENTIONS_CREDENTIAL = re.compile(
    r"\b(?:(?:api ?key|secret|password|cookie|credential)s?|pass|pwd?|token|bearer|jwt)\b"
)
_ENDS_LIKE_LABEL = re.compile(r"(?:name|alias|label|id|type|kind|version|status|source|owner|scope|role|hash|at)$")
_NAMES_ID = re.compile(
    r"(?:id|hash|sha|digest|fingerprint|commit|rev|revision|version|release|build|branch|trace|span|run|job|name|alias"
    r"|user|customer|tenant|account|org|team|workspace|project|identity|host|pod|key|session|conversation|thread)\d*$"
)


@cache
def _pattern(name: str) -> re.Pattern[str]:
    """Compiling them all would take a twentieth of a short run."""
    return re.compile(PATTERNS[name], re.ASCII)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.rpartition(".")[2].lower())


def bare_url(value: str) -> str:
    """The value, less a URL's user, password and query."""
    return _pattern("url_user").sub(r"\1", _pattern("url_query").sub(r"\1", value))


@lru_cache(4096)
def is_label(value: str) -> bool:
    """Whether a value may be kept as it is. `queries/macros/is_label.sql` is the same test for whole columns."""
    if len(value) > MAX_LABEL_CHARACTERS or _pattern("credential").search(value) or bare_url(value) != value:
        return False
    is_wordy = len(value.split()) > 12 or _pattern("wordy").search(value)
    return not _pattern("prose").search(value) and bool(_pattern("path").match(value) or not is_wordy)


@lru_cache(4096)
def may_name_labels(name: str) -> bool:
    """Whether a column's name allows that it holds labels. The name is kept too, so it must be one itself."""
    last = _TRAILING.sub("", _letters(name))
    holds_other = _NAMES_TEXT.search(last) or _NAMES_CREDENTIAL.search(last)
    is_allowed = bool(name) and is_column_name(name) and not _UNDER_CREDENTIALS.search(name)
    return is_allowed and bool(_NAMES_NEITHER.search(last) or not holds_other)


@lru_cache(4096)
def mentions(name: str) -> Literal["text", "credential"] | None:
    """What a name hints at. Then a value with a space is text, and anything but a number or a flag a credential."""
    path = [re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", part).lower() for part in name.split(".")]
    words = path[-1]
    if _ENDS_LIKE_LABEL.search(words) or _NAMES_NEITHER.search(_letters(name)):
        return None
    if _MENTIONS_CREDENTIAL.search(words):
        return "credential"
    return "text" if _MENTIONS_TEXT.search(words) or any(map(_MENTIONS_TEXT.fullmatch, path)) else None


def is_column_name(name: str) -> bool:
    """Whether a header may be shown. The first line of a file that has no header can be anything."""
    return len(name) <= 100 and not any(
        each.search(name) for each in (_pattern("credential"), _pattern("prose"), _EMAIL)
    )


@lru_cache(4096)
def names_an_id(name: str) -> bool:
    """Whether a column may hold values that look random."""
    return bool(_NAMES_ID.search(_letters(name)))


def shown(column: str, value: str) -> str:
    """A value that the user gave for a column, as in `--only`, fit to be written down."""
    # A long run could be a key.
    is_plain = is_label(value) and (names_an_id(column) or not _pattern("long_run").search(value))
    return value if is_plain and may_name_labels(column) and not mentions(column) else HIDDEN


def hashed(value: str) -> str:
    """A stand-in that can still be compared. One that is a stand-in already stays."""
    if _HASHED.fullmatch(value):
        return value
    return f"sha256:{hashlib.sha256(value.encode(errors='replace')).hexdigest()[:16]}"


def committable(value: str) -> str:
    """A label for a file that people commit: an e-mail address is hashed."""
    return hashed(value) if _EMAIL.search(value) else value


@lru_cache(2**16)
def without_keys(path: str) -> str:
    """The path, with a hash for each key in it, so that files which differ stay apart. The result has no more."""
    folder, slash, name = path.rpartition("/")
    return _folder_without_keys(folder) + slash + _name_without_keys(name)


@lru_cache(2**16)
def _folder_without_keys(folder: str) -> str:
    return "/".join(map(_name_without_keys, folder.split("/")))


def _name_without_keys(name: str) -> str:
    if _NAMED_BY_NUMBER.fullmatch(name):
        return name
    return re.sub(_KEY_IN_PATH, _stand_in, name, flags=re.ASCII)


def _stand_in(found: re.Match[str]) -> str:
    if found["value"]:
        is_key = len(found[0]) >= _SHORTEST_TOKEN or found.string[: found.start()].lower().endswith("password=")
    else:
        is_key = not re.fullmatch(_WORDS, found[0])
    return hashed(found[0]).replace(":", "-") if is_key else found[0]
