"""Values of headers and of the query that a body repeats. Under any name but a harmless one, they may be secrets.

Each gets a numbered stand-in for the whole log, so that equal prompts stay equal and a change still shows.
"""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from cachecost.formats import values
from cachecost.formats.files import Record
from cachecost.relay.credentials import with_stand_ins
from cachecost.relay.exchange import Exchange, json_object

_HARMLESS_NAME = re.compile(
    r"(?i)(?:accept|content-|x-stainless-|sec-fetch-).*|host|user-agent|(?:http-)?referer|origin(?:ator)?|x-title"
    r"|connection|cache-control|pragma|x-openai-subagent"
    r"|.*(?:[-_]id|conversation|affinity|version|beta|model|date|time|timestamp)"
)
# A plain word would be found all over a prompt, and among its settings.
_MAY_BE_SECRET = re.compile(r"(?=.*[^A-Za-z]).{6,}")
# These say what a request is and what it costs.
_KEPT_KEYS = frozenset(("model", "type", "role", "object", "service_tier", "usage"))
_RECENT_LINES = 16


class Echoes:
    """For the lines of one log, in their order."""

    def __init__(self) -> None:
        self._stand_ins: dict[str, str] = {}
        self._shown: set[str] = set()
        self._recent: deque[str] = deque(maxlen=_RECENT_LINES)

    def hidden_in(self, pair: Record, exchange: Exchange) -> Record:
        text = json.dumps(pair)
        named = list(_opened((*exchange.headers, *exchange.query)))
        harmless = {value for name, value in named if _HARMLESS_NAME.fullmatch(name)}
        sent = [value for _, value in named if value not in harmless]
        self._shown.add(values.text(pair, "request.model") or "")
        for word in filter(_MAY_BE_SECRET.fullmatch, re.split(r"[\s;,=\"]+", " ".join(sent))):
            if word not in self._stand_ins and word not in self._shown and (spelled := json.dumps(word)[1:-1]) in text:
                # To hide what is written already would only make up a change in the prompt.
                if any(spelled in line for line in self._recent):
                    self._shown.add(word)
                else:
                    self._stand_ins[word] = f"(hidden {len(self._stand_ins) + 1})"
        self._recent.append(text)
        present = {word: stand_in for word, stand_in in self._stand_ins.items() if json.dumps(word)[1:-1] in text}
        hidden: Record = with_stand_ins(pair, present, _KEPT_KEYS)
        return hidden


def _opened(named: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, str]]:
    """(name, value). Codex sends a JSON object in a header, and its keys are names too."""
    for name, value in named:
        if inner := value if isinstance(value, dict) else json_object(str(value)):
            yield from _opened(inner.items())
        else:
            yield name, value if isinstance(value, str) else json.dumps(value)
