-- One row per lifetime that may run out in a replay without pings: the number of them that saves most. A main thread
-- pings at nine tenths of the lifetime until it goes on or has sent that many. Sub-agents send none.
-- It cannot know which request is its last, so it pings after that one too.
with main_threads as (
    select
        *,
        least(coalesce(stored_tokens, sent_tokens), sent_tokens) as pinged_tokens
    from replayed_requests
    cross join ping_reply
    where
        may_ping and role = 'logged'
        -- Only a long pause takes pings, or gains from them.
        and (idle_seconds >= left_seconds * ping_share() or expired or entry_age_seconds > needed_seconds)
),

idle as (
    select
        left_seconds as seconds,
        least(floor(idle_seconds / (left_seconds * ping_share())), $ping_limit) as pings_due,
        sum(
            usd(sent_tokens - pinged_tokens, input_rate) + usd(pinged_tokens, read_rate)
            + if(output_usd is null, 0, coalesce(usd(reply_tokens, output_rate), 0))
        ) as ping_usd
    from main_threads
    where idle_seconds is not null
    group by all
),

rescues as (
    select
        needed_seconds as seconds,
        ceil((entry_age_seconds - needed_seconds) / (needed_seconds * ping_share())) as pings_needed,
        sum(
            repaid_usd(
                (least(readable_tokens, sent_tokens) - read_tokens) * if(lapses, 1, hit_share), plain_tokens,
                written_tokens, long_tokens, input_rate, write_short_rate, write_long_rate, read_rate
            )
        ) as lost_usd
    from main_threads
    where (expired or lapses) and cold and continues and least(readable_tokens, sent_tokens) > read_tokens
    group by all
),

choices as (
    select
        idle.seconds,
        counts.pings,
        sum(idle.ping_usd * least(idle.pings_due, counts.pings)::integer) as pings_usd
    from idle
    cross join range($ping_limit + 1) as counts (pings)
    group by all
)

select
    choices.seconds as lifetime_seconds,
    choices.pings,
    coalesce(sum(rescues.lost_usd), 0) - choices.pings_usd as saved_usd
from choices
left join rescues on choices.seconds = rescues.seconds and choices.pings >= rescues.pings_needed
group by choices.seconds, choices.pings, choices.pings_usd
qualify row_number() over (partition by choices.seconds order by saved_usd desc, choices.pings asc) = 1
order by choices.seconds
