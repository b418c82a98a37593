-- One row per lifetime and range of gaps: the turns that could have hit, and those that did. Ranges end on the
-- lifetimes that providers offer.
with gaps as (
    select
        gap_seconds(previous.clock, turns.clock) as gap,
        if(explained_requests.cause is null, null, explained_requests.lifetime_seconds) as judged_seconds,
        coalesce(judged_seconds, previous.entry_seconds, explained_requests.lifetime_seconds) as lifetime,
        coalesce(explained_requests.cause, 'tail') = 'tail' as hit
    from explained_requests
    inner join turns on explained_requests.row_id = turns.row_id
    inner join links on explained_requests.row_id = links.row_id
    inner join turns as previous on links.previous_row = previous.row_id
    where
        explained_requests.selected and explained_requests.measured
        and coalesce(explained_requests.cause, '') not in ('compaction', 'model_switch', 'not_cached')
),

edges as (
    select
        edge as up_to_seconds,
        lag(edge, 1, -1) over (order by edge) as above_seconds
    from unnest([10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 43200, 86400, 4000000000]) as ends (edge)
)

select
    gaps.lifetime as lifetime_seconds,
    greatest(edges.above_seconds, 0) as above_seconds,
    if(edges.up_to_seconds > 86400, null, edges.up_to_seconds) as up_to_seconds,
    count(*) as turns,
    count(*) filter (gaps.hit) as hits
from gaps
inner join edges on gaps.gap > edges.above_seconds and gaps.gap <= edges.up_to_seconds
group by all
order by 1, 2
