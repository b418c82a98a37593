-- One row per request that was sent alongside another. It needs the same entry, and shares that one's fate.
with sent_alongside as (
    select
        row_id,
        thread,
        clock,
        readable_tokens
    from linked_requests
    where alongside
),

leaders as (
    select
        thread,
        clock,
        hit,
        expired,
        readable_tokens,
        entry_age_seconds,
        old_seconds,
        front_age_seconds
    from aged_requests
    where not alongside and thread in (select sent_alongside.thread from sent_alongside)
    qualify row_number() over (partition by thread, clock order by sent_tokens desc, cache_read_tokens desc) = 1
)

select
    sent_alongside.row_id,
    leaders.* exclude (thread, clock) replace (
        least(leaders.readable_tokens, sent_alongside.readable_tokens) as readable_tokens
    )
from sent_alongside
asof left join leaders on sent_alongside.thread = leaders.thread and sent_alongside.clock >= leaders.clock
