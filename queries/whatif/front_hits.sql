-- One row per stream: how often a front that should have been warm really was read.
select
    stream,
    avg((coalesce(cache_read_tokens, 0) > 0)::integer) as front_hit_share
from aged_requests
where starts_cold and stored_tokens > 0 and front_age_seconds between 3 and old_seconds
group by stream
