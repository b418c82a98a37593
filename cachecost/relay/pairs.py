"""An exchange as a line of the log."""

from cachecost.formats.files import Record
from cachecost.formats.values import mapping, text
from cachecost.labels import is_label
from cachecost.relay.credentials import Scrubber
from cachecost.relay.echoes import Echoes
from cachecost.relay.exchange import Exchange, json_object
from cachecost.relay.folding import folded


def pair_of(exchange: Exchange, secrets: set[str], echoes: Echoes) -> Record:
    """A failure has an `error` and no usage as its response, which readers take for no request at all."""
    pair: Record = {"conversation_id": exchange.conversation} if exchange.conversation else {}
    pair["request"] = json_object(exchange.request.text())
    # A made-up reply is left out, so that no reader can take its counts for the provider's.
    pair |= {"response": None, "offline": True} if exchange.offline else _outcome(exchange)
    scrubbed: Record = Scrubber(exchange, secrets).scrubbed(pair)
    return {"timestamp": exchange.sent_at.isoformat()} | echoes.hidden_in(scrubbed, exchange)


def _outcome(exchange: Exchange) -> Record:
    if exchange.status is None:
        return _failure({"type": "client_hung_up" if exchange.cut == "client" else "no_answer"})
    received = exchange.response.text()
    whole = json_object(received)
    if exchange.status >= 300:
        return _failure(_kind((whole or {}).get("error")) | {"status": exchange.status})
    body, has_ended = folded(exchange.api, received) if whole is None else (whole, True)
    # Clients may hang up on the last event. A provider that gave no length can stop early with no fault in HTTP.
    cut = None if has_ended else exchange.cut or ("provider" if body and not _has_stopped(body) else None)
    if body.get("error"):
        body["error"] = _kind(body["error"])
    if not mapping(body, "usage"):
        if body.get("error"):
            return _failure(body["error"])
        # A stream that the client left was still billed, so it stays a request, without counts.
        if cut == "provider" or (cut and not body):
            return _failure({"type": f"{cut}_hung_up"})
    return {"response": body or None} | ({"cut_by": cut} if cut else {})


def _has_stopped(body: Record) -> bool:
    return bool(text(body, "stop_reason", "choices.0.finish_reason"))


def _failure(error: Record) -> Record:
    return {"response": {"type": "error", "error": error}}


def _kind(error: object) -> Record:
    """Never the message: providers quote the key that they refuse."""
    given = {name: text(error, name) for name in ("type", "code")} if isinstance(error, dict) else {}
    return {"type": "error"} | {name: value for name, value in given.items() if value and is_label(value)}
