"""The one grammar of token counts, and what Python and the queries must both know of them."""

import re

MAX_TOKENS = 10**13
LARGE_TOKENS = 100_000
# Cache counts that fill this share of the input count, and never exceed it, suggest that it includes them.
FILLED_INPUT_SHARE = 0.9
MEDIA_TAGS = ("input_audio_tokens", "input_cached_audio_tokens", "output_audio_tokens", "output_image_tokens")
# `queries/macros/to_count.sql` reads whole columns by the same patterns.
PATTERNS = {
    "no_count": r"(?i:|null|none|nan|n/?a|-|\\n)",
    "plain_count": r"\d{1,14}(?:\.\d{0,20})?(?:[eE]\+?\d\d?)?|\d{1,14},00?",
    "grouped_count": "[1-9]\\d{0,2}(?:[,'\u2019 \xa0\u202f]\\d{3}){1,4}(?:\\.0+)?",
    # "5.000" is five, or five thousand. Only a table's other cells can tell which.
    "dotted_count": r"[1-9]\d{0,2}(?:\.\d{3}){1,4}(?:,0+)?",
}
_COMPILED = {name: re.compile(pattern, re.ASCII).fullmatch for name, pattern in PATTERNS.items()}


def parse_count(cell: str) -> int | None:
    """The count that a text spells, or None if it says that there is none. Raises ValueError on any other."""
    cell = cell.strip()
    if _COMPILED["no_count"](cell):
        return None
    if _COMPILED["grouped_count"](cell):
        number = float(re.sub(r"\.0+$|\D", "", cell))
    elif _COMPILED["plain_count"](cell) and not _COMPILED["dotted_count"](cell):
        number = float(cell.replace(",", "."))
    else:
        raise ValueError(cell)
    if not number.is_integer() or number > MAX_TOKENS:
        raise ValueError(cell)
    return int(number)
