-- One row per combination of the columns that set a price.
select
    hash(model, provider, service_tier, speed, region) as price_key,
    model,
    provider,
    service_tier,
    speed,
    region,
    count(cache_write_long_tokens) < count(*) as lacks_lifetimes,
    max(cache_write_long_tokens) > 0 as writes_long
from requests
group by model, provider, service_tier, speed, region
