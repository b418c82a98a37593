-- One row per selected, priced request, with what a replay needs to know of its predecessor and of the shared
-- front. A stream is the traffic that can share a front: one model, project and kind of thread.
with successors as (
    select
        links.previous_row,
        min(turns.clock) as next_clock
    from links
    inner join turns on links.row_id = turns.row_id
    where links.basis not in ('front', 'rewrite')
    group by links.previous_row
),

linked as (
    select
        explained_requests.*,
        explained_requests.thread_id is not null as sub_agent,
        hash(explained_requests.model_key, explained_requests.project, sub_agent) as stream,
        turns.scope,
        turns.cached,
        coalesce(links.basis not in ('front', 'rewrite'), false) as continues,
        previous.sent as earlier_sent,
        least(coalesce(previous.cached, previous.sent), links.previous_sent, explained_requests.sent_tokens)
            as readable_tokens,
        gap_seconds(previous.clock, turns.clock) as entry_age_seconds,
        if(
            explained_requests.cause is null,
            coalesce(previous.entry_seconds, scopes.entry_seconds, explained_requests.short_seconds),
            explained_requests.lifetime_seconds
        ) as old_seconds,
        continues and coalesce(explained_requests.cause, 'tail') = 'tail' as hit,
        gap_seconds(lag(turns.clock) over (partition by stream order by turns.clock), turns.clock)
            as front_age_seconds,
        -- Pings follow a request until the next one comes, and after a conversation's last, in vain.
        case
            when successors.previous_row is not null then gap_seconds(turns.clock, successors.next_clock)
            when turns.anonymous then if(continues, 1e9, 0)
            when turns.place = max(turns.place) over (partition by turns.scope) then 1e9
        end as idle_seconds
    from explained_requests
    left join turns on explained_requests.row_id = turns.row_id
    left join scopes on turns.scope = scopes.scope
    left join links on explained_requests.row_id = links.row_id
    left join turns as previous on links.previous_row = previous.row_id
    left join successors on explained_requests.row_id = successors.previous_row
    where explained_requests.cost_usd is not null
),

-- What a request reads when it does not find its predecessor is the shared front.
front_reads as (
    select
        stream,
        client_version,
        read_tokens,
        count(*) as requests
    from linked
    where not hit and read_tokens > 0 and (not continues or cause in ('expired', 'prefix_changed', 'compaction'))
    group by all
),

fronts as (
    select
        stream,
        client_version,
        arg_max(read_tokens, (requests, -read_tokens)) as front_tokens
    from front_reads
    group by all
),

-- How often a living entry really is read. A longer life does not help one that would have been broken.
streams as (
    select
        stream,
        avg(hit::integer) filter (
            continues and entry_age_seconds <= old_seconds and (hit or cause in ('prefix_changed', 'unknown'))
        ) as hit_share,
        avg((read_tokens > 0)::integer) filter (
            not hit and cached > 0 and front_age_seconds between 3 and old_seconds
        ) as front_hit_share,
        quantile_disc(sent_tokens, 0.5) filter (not continues and cached is distinct from 0) as opening_tokens
    from linked
    group by stream
)

select
    timestamp,
    model,
    provider,
    service_tier,
    speed,
    region,
    request_kind,
    if(request_kind = 'bucket', tags, null) as tags,
    sent_tokens,
    cache_read_tokens,
    written_tokens as cache_write_tokens,
    long_tokens as cache_write_long_tokens,
    sub_agent,
    cached,
    continues,
    hit,
    cause = 'expired' as expired,
    kind = 'defect' as defect,
    earlier_sent,
    readable_tokens,
    entry_age_seconds,
    old_seconds,
    front_age_seconds,
    idle_seconds,
    lost_usd,
    scope is not null as replayable,
    short_seconds as offered_short,
    long_seconds as offered_long,
    coalesce(entry_seconds, old_seconds) as own_seconds,
    usd(sent_tokens - coalesce(cached, sent_tokens), input_rate) + usd(coalesce(cached, sent_tokens), read_rate)
        as ping_usd,
    least(coalesce(fronts.front_tokens, 0), coalesce(cached, sent_tokens)) as front_tokens,
    coalesce(streams.hit_share, 1) as hit_share,
    coalesce(streams.front_hit_share, 1) as front_hit_share,
    coalesce(streams.opening_tokens, 0) as opening_tokens
from linked
inner join streams on linked.stream = streams.stream
left join fronts on linked.stream = fronts.stream and linked.client_version is not distinct from fronts.client_version
where selected
