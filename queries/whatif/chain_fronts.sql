-- One row per chain of `linked_requests`: the size of its front, and how often a living entry really is read. A longer
-- life does not help one that would have been broken.
-- What a request reads when it does not find its predecessor is a shared front, if other chains read it too.
with front_reads as (
    select
        client,
        chain,
        cache_read_tokens as front_tokens,
        count(*) as requests
    from linked_requests
    where needs_front and cache_read_tokens > 0
    group by all
),

fronts as (
    select
        client,
        front_tokens,
        count(*) as chains
    from front_reads
    group by client, front_tokens
    window same_client as (partition by client)
    qualify
        (chains >= 2 and chains * front_chains_ratio() >= max(chains) over same_client)
        or row_number() over (same_client order by chains desc, sum(requests) desc, front_tokens asc) = 1
),

own_fronts as (
    select
        chain,
        arg_max(front_tokens, (front_reads.requests, -front_tokens)) as front_tokens
    from front_reads
    inner join fronts using (client, front_tokens)
    group by all
),

chains as (
    select
        chain,
        any_value(client) as client,
        any_value(stream) as stream,
        coalesce(min(nullif(coalesce(stored_tokens, sent_tokens), 0)), 0) as least_stored_tokens,
        sum(if(alive and hit, 1, 0)) as hits,
        sum(if(alive, 1, 0)) as chances
    from linked_requests
    group by chain
)

select
    chains.chain,
    chains.stream,
    -- A chain that never showed its front has the longest that fits.
    coalesce(own_fronts.front_tokens, fronts.front_tokens, 0) as front_tokens,
    coalesce(
        hits / nullif(chances, 0), sum(hits) over same_stream / nullif(sum(chances) over same_stream, 0), 1
    ) as hit_share
from chains
left join own_fronts using (chain)
asof left join fronts
    on chains.client = fronts.client and chains.least_stored_tokens >= fronts.front_tokens
window same_stream as (partition by chains.stream)
