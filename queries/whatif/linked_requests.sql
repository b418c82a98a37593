-- One row per priced request, with what a replay needs to know of its predecessor. A stream is the traffic that can
-- share fronts: one model, project and kind of thread. Each version of a client has fronts of its own.
with successors as (
    select
        links.previous_row,
        min(turns.clock) as next_clock
    from links
    inner join turns on links.row_id = turns.row_id
    where links.basis not in ('front', 'rewrite')
    group by links.previous_row
),

-- What the chains say of each turn. It is joined in one step, as the requests' rows are wide.
chained as (
    select
        turns.row_id as turn_row,
        coalesce(roots.root::ubigint, turns.scope) as thread,
        turns.clock,
        turns.stored_tokens,
        links.basis not in ('front', 'rewrite') as follows,
        links.previous_row,
        previous.sent_tokens as earlier_tokens,
        previous.output_tokens as earlier_output_tokens,
        previous.cache_read_tokens as earlier_read_tokens,
        least(coalesce(previous.stored_tokens, previous.sent_tokens), links.previous_tokens) as left_tokens,
        gap_seconds(previous.clock, turns.clock) as entry_age_seconds,
        coalesce(previous.entry_seconds, scopes.entry_seconds) as usual_seconds,
        -- Pings follow a request until the next one comes, and after a conversation's last, in vain.
        case
            when successors.previous_row is not null then gap_seconds(turns.clock, successors.next_clock)
            when turns.lacks_conversation_id then if(follows, beyond_all(), 0)
            when turns.place = scopes.last_place then beyond_all()
        end as idle_seconds
    from turns
    left join scopes on turns.scope = scopes.scope
    left join roots on turns.row_id = roots.row_id
    left join links on turns.row_id = links.row_id
    left join turns as previous on links.previous_row = previous.row_id
    left join successors on turns.row_id = successors.previous_row
)

select
    row_id,
    selected,
    timestamp,
    day,
    group_key,
    model,
    provider,
    service_tier,
    speed,
    region,
    project,
    request_kind,
    if(request_kind = 'bucket' or coalesce(audio_input_rate, image_output_rate) is not null, tags, null) as tags,
    conversation_id is null as lacks_conversation_id,
    thread_id is not null as sub_agent,
    sent_tokens,
    cache_read_tokens,
    written_tokens as cache_write_tokens,
    long_tokens as cache_write_long_tokens,
    output_tokens,
    compacted,
    cost_usd as logged_usd,
    output_usd as logged_output_usd,
    output_rate as logged_output_rate,
    if(kind = 'defect', lost_usd, null) as defect_usd,
    short_seconds as offered_short,
    long_seconds as offered_long,
    hash(model_key, project, sub_agent) as stream,
    hash(stream, client_version) as client,
    thread,
    thread is not null as replayable,
    hash(client, coalesce(thread, 0)) as chain,
    clock,
    stored_tokens,
    previous_row,
    earlier_tokens,
    earlier_output_tokens,
    unchanged_tokens,
    entry_age_seconds,
    idle_seconds,
    coalesce(follows, false) as continues,
    least(left_tokens, if(cause is null, null, reusable_tokens), unchanged_tokens, sent_tokens) as readable_tokens,
    if(cause is null, coalesce(usual_seconds, short_seconds), lifetime_seconds) as old_seconds,
    coalesce(entry_seconds, old_seconds) as own_seconds,
    continues and coalesce(cause, 'tail') = 'tail' as hit,
    -- An expiry too small to list is one all the same.
    (cause = 'expired' or (hit and repaid_tokens > 0 and entry_age_seconds > old_seconds))
    and readable_tokens > read_tokens as expired,
    coalesce(
        continues and cause in ('concurrent', 'tail') and entry_age_seconds <= concurrent_seconds()
        and read_tokens = earlier_read_tokens,
        false
    ) as alongside,
    -- Where bodies show which turns change, those say nothing about the others.
    continues and entry_age_seconds <= old_seconds and unchanged_tokens is null
    and (hit or cause in ('prefix_changed', 'unknown')) as alive,
    not continues or cause = 'expired' as starts_cold,
    starts_cold or cause in ('prefix_changed', 'compaction') as needs_front
from explained_requests
left join chained on row_id = turn_row
-- As a test of both sides it waits until after the join, which would otherwise hold the wide side in memory.
where if(turn_row is null, cost_usd, input_rate) is not null
