-- One row per model and lifetime: the scopes that write such entries.
select
    first_model_key,
    entry_seconds,
    count(*) as scope_count
from own_scopes
where entry_seconds is not null
group by all
