"""What `--anonymize` must still take out of a page whose requests have had their names replaced."""

import re
from typing import Any

import msgspec
from msgspec.structs import replace

from cachecost.results.common import Notice
from cachecost.results.page import Page

# The messages of these notices name no file, project or column. Others are cut to a bare statement.
_HARMLESS_NOTICES = {
    "demo",
    "undated_requests",
    "cache_not_recorded",
    "writes_assumed",
    "unpriced_model",
    "no_read_rate",
    "unknown_multiplier",
    "keep_alive_pings",
    "totals_only",
    "chains_inferred",
    "no_lifetime",
}
# A model's name can be a path, or hold an account or an organisation.
_PRIVATE_MODEL = re.compile(r"^(/|~|\.|ft:|[A-Za-z]:\\)|arn:|projects/|accounts/|tunedModels/")
_PUBLIC_CATALOGS = ("bundled catalog", "genai-prices")


def anonymous_page(page: Page, models: list[str]) -> Page:
    """`models` are all the names of models in the ledger."""
    prices = [
        (
            name,
            [
                each
                if each.catalog.startswith(_PUBLIC_CATALOGS)
                else replace(each, catalog="a price file", source=None)
                for each in sources
            ],
        )
        for name, sources in page.prices
    ]
    page = replace(page, prices=prices, notices=list(dict.fromkeys(map(_bare, page.notices))))
    private = sorted(filter(_PRIVATE_MODEL.search, models), key=len, reverse=True)
    if not private:
        return page
    aliases = {name: f"model-{number}" for number, name in enumerate(private, 1)}
    aliases |= {msgspec.json.encode(name).decode()[1:-1]: alias for name, alias in aliases.items()}
    pattern = re.compile("|".join(map(re.escape, aliases)))

    def swapped(value: Any) -> Any:
        if isinstance(value, str):
            return pattern.sub(lambda found: aliases[found[0]], value)
        if isinstance(value, msgspec.Struct):
            return replace(value, **{name: swapped(getattr(value, name)) for name in value.__struct_fields__})
        if isinstance(value, dict):
            return {key: swapped(item) for key, item in value.items()}
        return type(value)(map(swapped, value)) if isinstance(value, list | tuple) else value

    result: Page = swapped(page)
    return result


def _bare(notice: Notice) -> Notice:
    if notice.code in _HARMLESS_NOTICES:
        return notice
    if notice.code == "rejected_rows":
        return Notice(notice.code, notice.message.partition(":")[0] + ".")
    return Notice(notice.code, f"There is a notice ({notice.code}) that names files. `cachecost doctor` shows it.")
