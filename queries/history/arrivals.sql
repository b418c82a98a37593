-- One row per selected request: whether the history holds it as it is, or at least its id, or its place.
with held as (
    select
        occurrence,
        identity_of(
            request_id, timestamp, model, sent_tokens, cache_read_tokens, cache_write_tokens, output_tokens,
            conversation_id, origin
        ) as identity
    from history_rows
)

select
    identities.row_id,
    identities.occurrence,
    hash(identities.identity, identities.occurrence) in (select hash(held.identity, held.occurrence) from held)
        as is_held,
    coalesce(selected_requests.request_id in (select history_rows.request_id from history_rows), false) as id_is_held,
    selected_requests.request_id is null
    and hash(selected_requests.origin, selected_requests.line, selected_requests.timestamp) in (
        select hash(history_rows.origin, history_rows.line, history_rows.timestamp) from history_rows
        where history_rows.origin != 'stdin'
    ) as place_is_held
from identities
inner join selected_requests on identities.row_id = selected_requests.row_id
