-- One row per request, with what it paid for again and why. This is the only definition of a miss.
-- Just the requests with a `cause` have a `basis`, which is the quicker to filter by.
-- Losses are rounded to a trillionth of a dollar, and add up with the floor to the cost exactly. A change alone makes
-- no miss, and does not outrank the end of a promised lifetime. It does outrank a learned one, and haste.
with repaying as (
    select
        repayments.*,
        learned_lifetimes.learned_seconds
    from repayments
    left join learned_lifetimes on repayments.previous_model_key = learned_lifetimes.model_key
),

facts as (
    select
        labelled_requests.*,
        repaying.* exclude (row_id, repaid_tokens, reusable_tokens),
        coalesce(repaying.repaid_tokens, 0) as repaid_tokens,
        coalesce(repaying.reusable_tokens, read_tokens) as reusable_tokens,
        case
            when short_seconds is null then null
            when proved_long then long_seconds
            else coalesce(written_seconds, if(writes_long_by_default, long_seconds, short_seconds))
        end as lifetime_seconds,
        coalesce(cache_diagnosis like '%\_changed' escape '\', false) as change_reported,
        change_reported or coalesce(changed, false) as change_known,
        -- A change in a prompt that is long enough to cache is no rounding, however little stands behind it.
        if(
            changed and repaying.reusable_tokens >= coalesce(minimum_tokens, usual_minimum_tokens()),
            least_changed_tokens(),
            minimum_tokens
        ) as least_miss_tokens,
        -- Nor does a block's size explain what stands behind a change.
        if(repaying.reusable_tokens - unchanged_tokens >= least_changed_tokens(), 0, block_tokens) as rounded_tokens,
        coalesce(compacted or cache_diagnosis = 'context_compacted', false) as compaction_reported
    from labelled_requests
    left join repaying on labelled_requests.row_id = repaying.row_id
),

judged as (
    select
        *,
        case
            when repaid_tokens = 0 then null
            when is_tail(repaid_tokens, reusable_tokens, least_miss_tokens, rounded_tokens) then 'tail'
            when compaction_reported or summarized then 'compaction'
            when switched or cache_diagnosis = 'model_changed' then 'model_switch'
            when gap_seconds > lifetime_seconds then 'expired'
            when lifetime_seconds is null and gap_seconds > learned_seconds and not change_known then 'expired'
            when basis = 'crowd' and not change_known then 'unknown'
            -- An entry that was never written would not have been readable later either.
            when
                previous_stored_tokens <= read_tokens + rounding_tokens()
                and not (writes_unasked and ever_read and previous_stored_tokens = 0)
                then 'not_cached'
            when change_known then 'prefix_changed'
            when out_of_reach then 'not_cached'
            -- An entry can be read once its response has begun. Quicker hits show that it had, and haste
            -- does not explain losing what the predecessor could already read.
            when
                gap_seconds <= concurrent_seconds() and gap_seconds < coalesce(quickest_hit_seconds, beyond_all())
                and read_tokens >= coalesce(previous_read_tokens, 0)
                -- Times that were cut to the minute can be equal for requests that never overlapped.
                then if(whole_minutes, 'unknown', 'concurrent')
            when not changed then 'unknown'
            when gap_seconds <= lifetime_seconds and (previous_stored_tokens > 0 or ever_read or writes_unasked)
                then 'prefix_changed'
            else 'unknown'
        end as cause
    from facts
)

select
    *,
    case
        when cause in ('tail', 'compaction', 'model_switch') then 'expected'
        when cause = 'expired' then 'idle'
        when cause = 'unknown' then 'unexplained'
        when cause is not null then 'defect'
    end as kind,
    case
        when cause = 'expired' and lifetime_seconds is null then 'learned'
        when cause = 'prefix_changed' and changed then 'bodies'
        when cause = 'not_cached' and marks_ignored then 'bodies'
        when cause = 'prefix_changed' and change_reported then 'reported'
        when cause = 'compaction' and compaction_reported then 'reported'
        when cause = 'model_switch' and cache_diagnosis = 'model_changed' then 'reported'
        else 'inferred'
    end as evidence,
    -- Whether the long lifetime would have kept something that the request could read.
    cause = 'expired' and gap_seconds <= long_seconds and coalesce(unchanged_tokens > read_tokens, true)
        as long_would_help,
    repaid_usd(
        repaid_tokens, plain_tokens, written_tokens, long_tokens, input_rate, write_short_rate, write_long_rate,
        read_rate
    ) as lost_usd
from judged
