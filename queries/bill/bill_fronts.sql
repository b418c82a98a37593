-- One row per window and source: the front that its requests share. It is what those with no predecessor usually read,
-- if they read anything. Where that fell short of the other window's by more than their prompts did, the rest was
-- still there, and was missed.
with openings as (
    select
        later,
        source_key,
        coalesce(median(read_tokens / requests) filter (read_tokens > 0), 0) as read_tokens,
        coalesce(
            median(sent_tokens / requests) filter (sent_tokens > plain_tokens), median(sent_tokens / requests)
        ) as sent_tokens
    from billed_requests
    where opens
    group by all
)

select
    own.later,
    own.source_key,
    greatest(own.read_tokens, other.read_tokens - greatest(other.sent_tokens - own.sent_tokens, 0)) as front_tokens
from openings as own
left join openings as other on own.source_key = other.source_key and own.later != other.later
