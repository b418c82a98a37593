-- One row per request. Of the copies of one id, the one with the most tokens is the finished response;
-- the earliest knows best when it was sent. Ties are broken by content, so row order never matters.
with valid_rows as (
    select * exclude (problem, copies)
    from staged_rows
    where problem is null
),

copies as (
    select *
    from valid_rows
    where request_id is not null and hash(request_id) in (select repeated_ids.id_hash from repeated_ids)
)

select *
from valid_rows
where request_id is null or hash(request_id) not in (select repeated_ids.id_hash from repeated_ids)
union all
select
    * replace (
        min(timestamp) over same_id as timestamp,
        bool_or(compacted) over same_id as compacted,
        max(cache_diagnosis) over same_id as cache_diagnosis,
        arg_min(previous_request_id, (timestamp, previous_request_id)) over same_id as previous_request_id
    )
from copies
window same_id as (partition by request_id)
qualify
    row_number() over (
        partition by request_id
        order by
            sent_tokens + coalesce(output_tokens, 0) desc,
            cache_read_tokens desc nulls last,
            cache_write_tokens desc nulls last,
            cache_write_long_tokens desc nulls last,
            request_kind asc nulls first,
            thread_id asc nulls first,
            timestamp asc,
            conversation_id asc,
            hash(model, provider, service_tier, speed, region, project, client_version, recorded_cost_usd, tags),
            source asc
    ) = 1
