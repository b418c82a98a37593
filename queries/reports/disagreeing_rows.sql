-- The requests whose recorded cost is furthest from ours.
select
    source,
    request_id,
    make_timestamptz(epoch_us(timestamp)) as timestamp,
    model,
    recorded_cost_usd as recorded_usd,
    computed_usd,
    recorded_cost_usd / nullif(computed_usd, 0) as ratio
from reconciled_requests
where not agrees
order by abs(computed_usd - recorded_cost_usd) desc, request_id asc, timestamp asc
limit $rows
