-- One row per selected, priced request, with what a replay needs to know of its predecessor and of the shared front.
select
    led_requests.*,
    -- A replay adds requests in other roles, and takes one back with a weight of -1.
    'logged' as role,
    1 as weight,
    false as front_pinged,
    -- Its writes are settled, so pricing need not look at its conversation.
    null::varchar as conversation_id,
    null::varchar as thread_id,
    least(chain_fronts.front_tokens, coalesce(stored_tokens, sent_tokens), unchanged_tokens) as front_tokens,
    chain_fronts.hit_share,
    coalesce(front_hits.front_hit_share, 1) as front_hit_share
from led_requests
left join chain_fronts on led_requests.chain = chain_fronts.chain
left join front_hits on led_requests.stream = front_hits.stream
where selected
