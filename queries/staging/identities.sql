-- One row per row of `candidate_rows`. Equal rows with no request id are distinct requests, so they are
-- numbered: the third such row of a ledger is the third of a history.
with keyed_rows as not materialized (
    select
        row_id,
        occurrence,
        occurrence is not null as stored,
        request_id is null and not stored as needs_number,
        origin,
        line,
        identity_of(
            request_id, timestamp, model, sent_tokens, cache_read_tokens, cache_write_tokens, output_tokens,
            conversation_id, origin
        ) as identity
    from candidate_rows
)

select
    row_id,
    stored,
    identity,
    coalesce(occurrence, 1) as occurrence
from keyed_rows
where not needs_number
union all
select
    row_id,
    stored,
    identity,
    row_number() over (partition by identity order by origin, line) as occurrence
from keyed_rows
where needs_number
