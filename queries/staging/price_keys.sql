-- One row per combination of the columns that set a price.
select distinct
    hash(model, provider, service_tier, speed, region) as price_key,
    model,
    provider,
    service_tier,
    speed,
    region
from requests
