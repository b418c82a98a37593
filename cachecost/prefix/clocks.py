"""Clocks in a prompt, found without waiting for them to tick.

A date alone is no such clock. It costs one miss a day, and differs from any baseline's by the next morning.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from cachecost.prefix.prompt import Pair
from cachecost.prefix.wording import SPELLED_TIME

TIME_OF_DAY = re.compile(rf"{SPELLED_TIME.pattern}|" r"\d:\d\d|\b1[5-9]\d{8}")
_TIME = re.compile(r"(?<![\d:])([012]?\d):([0-5]\d)(?::([0-5]\d))?(?:\s?([ap])\.?m\b)?", re.IGNORECASE)
_EPOCH = re.compile(r"\b(1[5-9]\d{8})(?:\d{3}){0,3}\b")
_ODD_SECONDS = re.compile(r":[0.]*[1-9]")
_SAYS_NOW = re.compile(
    r"(?i)\b(?:now|current(?:ly)?|timestamp|clock|it is|it's|(?:the|local|utc|system|server) time)\b|(?<!\w )\btime\b"
)
# The words that may stand in a date and time. Any other ends it.
_OTHER_WORD = re.compile(
    r"(?<![^\W\d])(?![A-Z]{1,4}\b|[TZ]\d|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun"
    r"|(?:at|on|of|st|nd|rd|th|time)\b))[A-Za-z]{2,}"
)
# Zones lie up to 14 hours from UTC, in steps of a quarter of an hour.
_ZONES_SECONDS = range(-14 * 3600, 14 * 3600 + 1, 900)
_MINUTE_SECONDS, _DAY_SECONDS = 60, 86_400
# As far as from "Wednesday, September 30, 2026 at" to its time.
_NEAR_CHARACTERS = 36


def live_clock(pair: Pair) -> tuple[int, int] | None:
    """(part, offset) of the first time ahead of the messages that is the request's own."""
    return next(live_clocks(pair), None)


def live_clocks(pair: Pair, *, only_sure: bool = False) -> Iterator[tuple[int, int]]:
    """That of the first such time on each line. A second on the same line may be the zone's offset.

    `only_sure` leaves out what could be one of the day's appointments.
    """
    if (now := pair.seconds) is None:
        return
    for index, part in enumerate(pair.prompt.parts[: pair.prompt.head]):
        text = SPELLED_TIME.sub(_with_colons, part.text)
        found = [each for each in _TIME.finditer(text) if _is_now(each, now, pair.zone_seconds)]
        found = [each for each in found if not only_sure or _is_sure(each)]
        found += [each for each in _EPOCH.finditer(text) if 0 <= now - int(each[1]) < _MINUTE_SECONDS]
        starts = sorted((each.start() for each in found), reverse=True)
        firsts = {text.count("\n", 0, start): start for start in starts}
        yield from ((index, start) for start in sorted(firsts.values()))


def _with_colons(found: re.Match[str]) -> str:
    numbers = [each.zfill(2) for each in re.findall(r"^\d{4}|\d\d?", found[0])]
    date, time = (numbers[:3], numbers[3:]) if len(numbers) > 3 else ([], numbers)
    return f"{'-'.join(date)} {':'.join(time)} "


def _is_now(found: re.Match[str], now: float, own_zone_seconds: int) -> bool:
    """Any round time is the present in some zone four times an hour, so a foreign zone needs the day's date too."""
    hour = int(found[1]) % 12 + 12 * (found[4].lower() == "p") if found[4] else int(found[1])
    shown, slack = hour * 3600 + int(found[2]) * 60, _MINUTE_SECONDS + int(found[3] or 0)
    before = _before(found)
    after = found.string[found.end() : found.end() + _NEAR_CHARACTERS].partition("\n")[0]
    near = f"{_OTHER_WORD.split(before)[-1]} {_OTHER_WORD.split(after)[0]}"
    for zone in (zone for zone in _ZONES_SECONDS if (now + zone - shown) % _DAY_SECONDS < slack):
        if re.search(r"\b(?:19|20)\d\d\b", near, re.ASCII):
            if _has_date(near, datetime.fromtimestamp(now + zone, UTC)):
                return True
        elif zone in (0, own_zone_seconds) and _SAYS_NOW.search(before):
            return True
    return False


def _is_sure(found: re.Match[str]) -> bool:
    return bool(_SAYS_NOW.search(_before(found)) or _ODD_SECONDS.match(found.string, found.end(2)))


def _before(found: re.Match[str]) -> str:
    return found.string[max(found.start() - _NEAR_CHARACTERS, 0) : found.start()].rpartition("\n")[2]


def _has_date(text: str, day: datetime) -> bool:
    numbers = [int(each) for each in re.findall(r"\d+", text)]
    has_month = numbers.count(day.month) > (day.month == day.day) or f"{day:%b}".lower() in text.lower()
    return has_month and day.year in numbers and day.day in numbers
