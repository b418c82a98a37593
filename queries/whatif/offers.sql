-- One row per lifetime that some model offers a choice of, and one with null for the rest of the traffic.
with by_offer as (
    select
        offered_short,
        offered_long,
        sub_agent,
        service_tier,
        speed,
        count(*) as row_count,
        count(if(replayable, timestamp, null)) as dated_rows,
        max(if(expired and not sub_agent and entry_age_seconds >= $long_pause_seconds, earlier_tokens, 0))
            as paused_tokens,
        max(if(continues, sent_tokens, 0)) as continued_tokens
    from linked_requests
    where selected
    group by all
)

select
    seconds,
    sum(row_count) as requests,
    sum(if(sub_agent, row_count, 0)) as sub_agent_requests,
    sum(if(offered_short is null, row_count, 0)) as unpromised_requests,
    sum(dated_rows) as dated_requests,
    sum(if(is_faster_tier(service_tier) or is_faster_tier(speed), row_count, 0)) as faster_requests,
    max(paused_tokens) as longest_paused_tokens,
    max(continued_tokens) as longest_continued_tokens
from by_offer
cross join unnest(if(offered_long is null, [null], [offered_short, offered_long])) as lifetimes (seconds)
group by seconds
order by seconds
