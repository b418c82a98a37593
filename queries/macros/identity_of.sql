-- What a stored row and the ledger row that it came from have in common. With no request id and no time,
-- equal counts say little, so the file is part of it. It is never stored: DuckDB's hashes may change.
create macro identity_of(request_id, sent_at, model, sent, seen, written, reply, conversation_id, origin) as
hash(
    request_id, sent_at, model, sent, seen, written, reply, conversation_id,
    if(request_id is null and sent_at is null, origin, null)
)
