"""Logged Anthropic requests with their counts, from a cache that works on the words of the prompt."""

import json
import random
import zlib
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

Json = dict[str, Any]
# Gives a request's system prompt, from its conversation's number, its turn's number and its time.
SystemPrompt = Callable[[int, int, datetime], list[str]]

MINIMUM_TOKENS = 1024
_LOOK_BACK_BLOCKS = 20
_MARK = {"cache_control": {"type": "ephemeral"}}
_WORDS = (  # noqa: SIM905
    "order refund parcel invoice customer address warehouse policy label courier return stock price receipt "
    "check confirm update explain offer never always before after within days of the a to and with each"
).split()


def prose(words: int, seed: object) -> str:
    """Synthetic text, twelve words a line."""
    chosen = random.Random(str(seed)).choices(_WORDS, k=words)
    return "\n".join(" ".join(chosen[start : start + 12]).capitalize() + "." for start in range(0, words, 12))


def tool(name: str, parameters: int = 6) -> Json:
    properties = {
        f"{name}_{index}": {"type": "string", "description": prose(10, (name, index))} for index in range(parameters)
    }
    return {"name": name, "description": prose(12, name), "input_schema": {"type": "object", "properties": properties}}


def conversations(
    system: SystemPrompt,
    count: int,
    turns: int,
    tools: list[Json] | None = None,
    trailing: SystemPrompt | None = None,
    message_words: int = 90,
) -> Iterator[Json]:
    """Pairs with no responses yet. Marks close each system block and the last message that will stay."""
    time = datetime(2026, 9, 20, 9, tzinfo=UTC)
    for number in range(count):
        history: list[Json] = []
        for turn in range(turns):
            time += timedelta(seconds=40)
            asked = {"type": "text", "text": prose(message_words, (number, turn))}
            passing = [{"type": "text", "text": text} for text in (trailing(number, turn, time) if trailing else ())]
            request = {
                "model": "claude-sonnet-5",
                "max_tokens": 1024,
                **({"tools": tools} if tools else {}),
                "system": [{"type": "text", "text": text, **_MARK} for text in system(number, turn, time)],
                "messages": [*history, {"role": "user", "content": [asked | _MARK, *passing]}],
            }
            yield {"timestamp": time.isoformat(), "conversation_id": f"chat-{number}", "request": request}
            answer: list[Json] = [{"type": "text", "text": prose(message_words, (turn, number, "answer"))}]
            history += [{"role": "user", "content": [asked]}, {"role": "assistant", "content": answer}]
            if tools and turn % 3 == 0:
                call = {"type": "tool_use", "id": f"call-{turn}", "name": tools[turn % 2]["name"], "input": {}}
                answer.append(call)
                history.append(
                    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call["id"], "content": "ok"}]}
                )


def answered(pairs: Iterable[Json]) -> Iterator[Json]:
    """The pairs with the counts of a five-minute cache. A token is a word, or four characters of JSON."""
    expiry: dict[int, float] = {}
    for pair in pairs:
        request, now = pair["request"], datetime.fromisoformat(pair["timestamp"]).timestamp()
        blocks = [
            *(each for each in request.get("tools", ()) if not each.get("defer_loading")),
            *request["system"],
            *(each for message in request["messages"] for each in message["content"]),
        ]
        ends, marks, digest, sent = [], [], 0, 0
        for index, block in enumerate(blocks):
            text = block.get("text") or json.dumps({key: value for key, value in block.items() if key not in _MARK})
            digest = zlib.crc32(text.encode(), digest)
            sent += len(text.split()) if "text" in block else len(text) // 4
            ends.append((digest, sent))
            if "cache_control" in block and sent >= MINIMUM_TOKENS:
                marks.append(index)
        reached = [end for mark in marks for end in ends[max(0, mark + 1 - _LOOK_BACK_BLOCKS) : mark + 1]]
        read = max((tokens for key, tokens in reached if expiry.get(key, 0) >= now), default=0)
        expiry |= {ends[mark][0]: now + 300 for mark in marks}
        written = ends[marks[-1]][1] - read if marks else 0
        usage = {
            "input_tokens": sent - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
        }
        yield pair | {
            "response": {"type": "message", "model": request["model"], "usage": usage | {"output_tokens": 90}}
        }


def write_pairs(pairs: Iterable[Json], path: Path) -> Path:
    with path.open("w", encoding="utf-8") as target:
        target.writelines(json.dumps(pair) + "\n" for pair in pairs)
    return path
