-- The rows of `own_scopes`. A scope that writes nothing reads what others wrote, and so has their median lifetime.
with upper_halves as (
    select
        first_model_key,
        entry_seconds
    from scope_lifetimes
    qualify
        2 * sum(scope_count) over (partition by first_model_key order by entry_seconds)
        >= sum(scope_count) over (partition by first_model_key)
),

medians as (
    select
        first_model_key,
        min(entry_seconds) as median_seconds
    from upper_halves
    group by first_model_key
)

select own_scopes.* replace (coalesce(own_scopes.entry_seconds, medians.median_seconds) as entry_seconds)
from own_scopes
left join medians on own_scopes.first_model_key = medians.first_model_key
