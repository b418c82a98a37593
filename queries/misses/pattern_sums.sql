-- One row per segment, day and pattern. `signs` counts the requests that look like the pattern, out of
-- `chances`. The `own_` columns hold the conversations that show it by themselves.
with marked as (
    select
        model,
        project,
        client_version,
        day,
        coalesce(conversation_id, case when basis = 'rewrite' and cause != 'expired' then '' end) as conversation,
        cause in ('prefix_changed', 'unknown') as broke,
        read_tokens > 0
        and abs(read_tokens - previous_read_tokens) <= read_tokens * pinned_share()
        and sent_tokens > previous_tokens
            as stuck,
        broke and read_tokens > 0 as broke_behind_front,
        cause = 'not_cached' and read_tokens > 0 as unmarked,
        cause = 'not_cached' and read_tokens + written_tokens = 0 as uncached,
        read_tokens = 0 and written_tokens > 0 as rewritten,
        broke
        and read_tokens = 0
        and not change_reported
        and gap_seconds <= coalesce(lifetime_seconds, usual_lifetime_seconds()) as cold,
        previous_read_tokens > 0 as was_warm,
        count(*) as row_count,
        min(timestamp) as first_time,
        sum(lost_usd) as repaid_usd,
        sum(if(read_tokens = 0 and written_tokens > 0, greatest(lost_usd, cost_usd - no_reuse_cost_usd), null))
            as wasted_usd
    from explained_requests
    where coalesce(selected and measured and (request_kind is distinct from 'bucket'), false)
    group by all
),

conversations as (
    select
        model,
        project,
        client_version,
        day,
        conversation,
        unnest([
            pattern_sum('pinned_read', broke and stuck, broke, broke_behind_front, row_count, first_time, repaid_usd),
            pattern_sum('frozen_breakpoint', unmarked and stuck, true, unmarked, row_count, first_time, repaid_usd),
            pattern_sum('caching_off', uncached, true, uncached, row_count, first_time, repaid_usd),
            pattern_sum('written_never_read', rewritten, true, rewritten, row_count, first_time, wasted_usd),
            pattern_sum('routing_scatter', cold and was_warm, true, cold, row_count, first_time, repaid_usd)
        ], recursive := true) as sums
    from marked
    group by model, project, client_version, day, conversation
),

judged as (
    select
        conversations.*,
        conversation is not null and signs >= own_signs and signs >= chances * own_share as shows
    from conversations
    inner join pattern_limits using (pattern)
)

select
    model,
    project,
    client_version,
    day,
    pattern,
    sum(signs) as signs,
    sum(chances) as chances,
    sum(requests) as requests,
    min(first_seen) as first_seen,
    sum(lost_usd) as lost_usd,
    sum(requests) filter (shows) as own_requests,
    min(first_seen) filter (shows) as own_first_seen,
    sum(lost_usd) filter (shows) as own_lost_usd
from judged
group by all
