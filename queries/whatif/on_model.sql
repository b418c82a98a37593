-- The traffic, sent to another model. Those who chose the long lifetime choose it again, if there is one.
select
    * replace (
        $model as model,
        null::varchar as provider,
        if(lower(service_tier) = 'batch', 'batch', null) as service_tier,
        null::varchar as speed,
        null::varchar as region
    ),
    coalesce(own_seconds = offered_long, false) and $long_seconds::integer is not null as goes_long,
    case when replayable then if(goes_long, $long_seconds, $short_seconds)::integer end as new_seconds,
    $minimum_tokens as new_minimum_tokens
from traffic
