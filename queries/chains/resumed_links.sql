-- One row per remaining request of a conversation that goes on from one of its last loose ends: requests
-- that nothing is known to continue. So a miss after a side call or a sub-agent finds the main thread.
with heads as (
    select unlinked.*
    from unlinked
    inner join scopes on unlinked.scope = scopes.scope
    where
        not unlinked.anonymous
        and (
            unlinked.compacted
            or not is_side_call(
                unlinked.sent, unlinked.moment, unlinked.before_sent,
                scopes.smallest_entry, scopes.second_sent, scopes.under_way
            )
        )
),

ends as (
    select
        turns.*,
        row_number() over (partition by turns.scope order by turns.place) as end_number
    from turns
    inner join scopes on turns.scope = scopes.scope
    anti join links on turns.row_id = links.previous_row
    where
        turns.scope in (select heads.scope from heads)
        and not is_side_call(
            turns.sent, turns.moment, turns.before_sent,
            scopes.smallest_entry, scopes.second_sent, scopes.under_way
        )
),

reach as (
    select
        heads.*,
        ends.end_number,
        unnest(range(8)) as ends_back
    from heads
    asof inner join ends on heads.scope = ends.scope and heads.place > ends.place
),

candidates as (
    select
        reach.row_id,
        reach.place,
        reach.compacted,
        ends.row_id as previous_row,
        ends.sent as previous_sent,
        ends.place as previous_place,
        ends.row_id = reach.before_row as adjacent,
        ends.model_key = reach.model_key as same_model,
        reach.sent / ends.sent as ratio,
        ratio < 0.7 as shrank,
        ends.sent = max(ends.sent) over (partition by reach.row_id) as largest,
        abs(ln(ratio)) * if(ratio < 1, 3, 1) + reach.ends_back * 0.05 as distance
    from reach
    inner join ends on reach.scope = ends.scope and reach.end_number - reach.ends_back = ends.end_number
),

choices as (
    select *
    from candidates
    where
        case
            when compacted then adjacent or largest
            when shrank then adjacent and same_model
            else adjacent or ratio between 0.98 and if(largest, 2, 1.25)
        end
    qualify
        row_number() over (
            partition by row_id
            order by if(compacted, not adjacent, false), shrank asc, distance asc, previous_place desc
        ) = 1
)

-- A much shorter prompt is a compaction only if the long one never went on.
select
    row_id,
    previous_row,
    previous_sent,
    'conversation' as basis
from choices
qualify compacted or not shrank or bool_and(shrank) over (partition by previous_row)
