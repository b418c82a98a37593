-- One row per model, with its mean input rate in USD per million tokens.
select
    model,
    coalesce(sum(requests), 0) as requests,
    sum(no_reuse_cost_usd) * 1000000 / sum(sent_tokens) as input_rate
from sums
group by model
order by model
