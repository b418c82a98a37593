-- One row per bar of a conversation's chart: a turn or, past `$bars` turns, the mean of some neighbours.
with numbered as (
    select
        *,
        (turn - 1) // ceil(count(*) over (partition by conversation) / $bars)::bigint as bar
    from conversation_turns
)

select
    conversation,
    min(turn) as first_turn,
    max(turn) as last_turn,
    round(avg(coalesce(cache_read_tokens, 0)))::bigint as cache_read_tokens,
    round(avg(cache_write_tokens))::bigint as cache_write_tokens,
    round(avg(uncached_tokens))::bigint as uncached_tokens,
    sum(cost_usd) as cost_usd,
    arg_max(cause, repaid_tokens) filter (cause != 'tail') as cause,
    sum(lost_usd) filter (numbered.cause != 'tail') as lost_usd
from numbered
group by conversation, bar
order by conversation, bar
