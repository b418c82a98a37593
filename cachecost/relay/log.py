"""The log file. A thread of its own decodes and writes, so that no chunk waits for that."""

import errno
import json
import os
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from cachecost.errors import CachecostError
from cachecost.formats.files import Record
from cachecost.formats.request_bodies import has_failed
from cachecost.formats.values import mapping, text
from cachecost.relay.echoes import Echoes
from cachecost.relay.exchange import Exchange
from cachecost.relay.pairs import pair_of

DEFAULT_NAME = "pairs.jsonl"
_FULL = (errno.ENOSPC, errno.EDQUOT)


@dataclass
class Tally:
    """Of the `seen` calls to a model, `written` are in the log. The other counts are of those.

    `failures` has attempts by their status or kind. `unasked` are Chat streams that did not ask for counts.
    """

    seen: int = 0
    written: int = 0
    counted: int = 0
    uncounted: int = 0
    unasked: int = 0
    cut: int = 0
    failures: Counter[str] = field(default_factory=Counter)
    other_paths: int = 0
    websockets: int = 0

    def add(self, api: str, pair: Record) -> None:
        self.written += 1
        self.cut += "cut_by" in pair
        if has_failed(pair):
            self.failures[text(pair, "response.error.status", "response.error.type") or "error"] += 1
        elif mapping(pair, "response.usage"):
            self.counted += 1
        elif not pair.get("offline"):
            request = mapping(pair, "request")
            is_chat_stream = api == "chat/completions" and bool(request.get("stream"))
            is_unasked = is_chat_stream and not mapping(request, "stream_options").get("include_usage")
            self.unasked += is_unasked
            self.uncounted += not is_unasked


class Log:
    """A new file that only its owner can read. With no `path`, the first free one of pairs.jsonl, pairs-2.jsonl..."""

    def __init__(self, path: Path | None, secrets: set[str], warn: Callable[[str], None]) -> None:
        self.path, self.secrets, self.warn = path or Path(DEFAULT_NAME), secrets, warn
        self.tally = Tally()
        self._file: int | None = None
        self._size = 0
        self._has_stopped = False
        try:
            self._file = self._create(path) if path else self._create_next()
        except OSError as error:
            if error.errno not in _FULL:
                message = f"cannot create {self.path}: {error.strerror}"
                raise CachecostError(message, "Name another file with -o.") from error
            self._stop(error)
        self._waiting: SimpleQueue[Exchange | None] = SimpleQueue()
        self._writer = Thread(target=self._write_all, daemon=True)
        self._writer.start()

    def _create(self, path: Path) -> int:
        if path.is_char_device():
            return os.open(path, os.O_WRONLY)
        if os.path.lexists(path):
            raise CachecostError(f"{path} exists, and is never overwritten", "Remove it, or name another file with -o.")
        path.parent.mkdir(parents=True, exist_ok=True)
        return _open_new(path)

    def _create_next(self) -> int:
        numbers = count(2)
        while True:
            with suppress(FileExistsError):
                return _open_new(self.path)
            self.path = Path(DEFAULT_NAME).with_stem(f"{Path(DEFAULT_NAME).stem}-{next(numbers)}")

    def add(self, exchange: Exchange) -> None:
        self.tally.seen += 1
        self._waiting.put(exchange)

    def close(self) -> None:
        """Write what is waiting. A log with nothing in it is removed, so that its name stays free."""
        self._waiting.put(None)
        self._writer.join()
        if self._file is None:
            return
        try:
            os.close(self._file)
            if not self._size and self.path.is_file():
                self.path.unlink()
        except OSError as error:
            self._stop(error)

    def _write_all(self) -> None:
        echoes = Echoes()
        while exchange := self._waiting.get():
            if self._file is None or self._has_stopped:
                continue
            try:
                pair = pair_of(exchange, self.secrets, echoes)
                # A lone surrogate comes out as the escape that JSON has for it.
                self._append(self._file, f"{json.dumps(pair, ensure_ascii=False)}\n".encode(errors="backslashreplace"))
                self.tally.add(exchange.api, pair)
            except OSError as error:
                # Half a line would be an unread row.
                with suppress(OSError):
                    os.ftruncate(self._file, self._size)
                self._stop(error)
            except Exception as error:
                self.warn(f"a request could not be logged ({type(error).__name__}). The command goes on.")

    def _append(self, file: int, line: bytes) -> None:
        rest = memoryview(line)
        while rest:
            rest = rest[os.write(file, rest) :]
        self._size += len(line)

    def _stop(self, error: OSError) -> None:
        self._has_stopped = True
        self.warn(f"LOGGING HAS STOPPED: cannot write {self.path}: {error.strerror}. The command goes on.")


def _open_new(path: Path) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), 0o600)
