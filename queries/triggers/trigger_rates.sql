-- One row per event: how often a miss followed it, beside how often any request missed. Best-effort caches miss far
-- more often than others, so that base is taken from the kinds of cache on which the event happened.
with bases as (
    select
        promised,
        sum(misses) / sum(requests) as base_share
    from trigger_sums
    where alive
    group by promised
),

triggered as (
    select
        unnest(names) as name,
        requests,
        misses,
        base_share
    from trigger_sums
    inner join bases using (promised)
    where alive
)

select
    name,
    sum(requests) as requests,
    sum(misses) as misses,
    sum(triggered.misses) / sum(triggered.requests) as miss_share,
    round(sum(base_share * triggered.requests) / sum(triggered.requests), 9) as base_miss_share,
    -- Laplace's rule, by which one miss in one proves less than nine in ten.
    (sum(triggered.misses) + 1) / (sum(triggered.requests) + 2) as miss_chance
from triggered
group by name
