-- One row per model: its recorded cost beside ours.
select
    model,
    count(*) as compared_rows,
    count(*) filter (agrees) as agreeing_rows,
    sum(recorded_cost_usd) as recorded_usd,
    sum(computed_usd) as computed_usd
from reconciled_requests
group by model
order by recorded_usd desc, model asc
