-- The dearest single misses, with their evidence.
select
    source,
    if(line_is_position, null, line) as line,
    request_id,
    conversation_id,
    thread_id,
    timestamp::timestamptz as timestamp,
    model,
    cause,
    if(reported, 'reported', 'inferred') as evidence,
    basis != 'conversation' as chain_inferred,
    gap_seconds,
    lifetime_seconds,
    cache_diagnosis as diagnosis,
    sent_tokens,
    cache_read_tokens,
    reusable_tokens,
    repaid_tokens,
    lost_usd
from explained_requests
where selected and basis is not null and cause != 'tail'
order by
    lost_usd desc nulls last,
    repaid_tokens desc,
    timestamp asc,
    request_id asc,
    source asc,
    line asc,
    conversation_id asc
limit $rows
