"""The order of a request's tools, as hashes that a later run can be held against.

A set gives one order for as long as its process lives, so only another run shows that it has none.
"""

import json
from contextlib import suppress

from cachecost.labels import hashed
from cachecost.prefix.prompt import Prompt

_MOST_TOOL_LISTS = 50


class ToolOrders:
    """`orders` leads from a hash of what is there to one of its order, or to None if the run had several."""

    def __init__(self) -> None:
        self.orders: dict[str, str | None] = {}
        self._seen: set[tuple[int, ...]] = set()

    def add(self, prompt: Prompt) -> None:
        tools = [part for part in prompt.parts[: prompt.head] if part.area == "tools"]
        key = tuple(part.digest for part in tools)
        if not tools or key in self._seen or len(self._seen) >= _MOST_TOOL_LISTS:
            return
        self._seen.add(key)
        # The names outlast new wording. The definitions show the order of a schema's keys and lists too.
        with suppress(RecursionError):
            for items in ([part.name for part in tools], [json.loads(part.text) for part in tools]):
                content, order = hashed(_unordered(items)), hashed(json.dumps(items))
                self.orders[content] = order if self.orders.get(content, order) == order else None

    def settled(self) -> dict[str, str]:
        return {content: order for content, order in sorted(self.orders.items()) if order}


def _unordered(value: object) -> str:
    """A text that is the same for any order of a value's keys and lists."""
    if isinstance(value, dict):
        return "{" + ",".join(sorted(f"{json.dumps(key)}:{_unordered(each)}" for key, each in value.items())) + "}"
    return f"[{','.join(sorted(map(_unordered, value)))}]" if isinstance(value, list) else json.dumps(value)
