-- One row per request that may need its front in a replay, with the time since any request last used that.
-- Most requests are prompt hits, which no lifetime changes.
with uses as (
    select
        row_id,
        clock,
        hash(linked_requests.stream, front_tokens, stored_tokens is distinct from 0) as front,
        not hit or entry_age_seconds > least(offered_short, shortest_lifetime_seconds()) as may_need_front
    from linked_requests
    inner join chain_fronts using (chain)
)

select
    row_id,
    gap_seconds(lag(clock) over (partition by front order by clock), clock) as front_age_seconds
from uses
qualify may_need_front
