-- One row per copy of a repeated id. The one with the most tokens is the finished response, and is `kept`;
-- the earliest knows best when it was sent. Ties are broken by content, so row order never matters.
with repeated_rows as (
    select
        *,
        min(timestamp) over (partition by request_id, conversation_id) as first_time_there
    from valid_rows
    where request_id is not null and hash(request_id) in (select repeated_ids.id_hash from repeated_ids)
)

select
    row_id,
    row_number() over (
        partition by request_id
        order by
            sent_tokens + coalesce(output_tokens, 0) desc,
            cache_read_tokens desc nulls last,
            cache_write_tokens desc nulls last,
            cache_write_long_tokens desc nulls last,
            request_kind asc nulls first,
            thread_id asc nulls first,
            first_time_there asc,
            conversation_id asc,
            hash(model, provider, service_tier, speed, region, project, client_version, recorded_cost_usd, tags),
            occurrence asc nulls first,
            timestamp asc,
            source asc,
            line asc
    ) = 1 as kept,
    min(timestamp) over same_id as first_time,
    bool_or(compacted) over same_id as ever_compacted,
    max(cache_diagnosis) over same_id as any_diagnosis,
    arg_min(previous_request_id, (timestamp, previous_request_id)) over same_id as first_previous
from repeated_rows
window same_id as (partition by request_id)
