-- What the replayed requests cost, in main threads and in sub-agents.
select
    count(*) as requests,
    coalesce(sum(cost_usd), 0) as cost_usd,
    coalesce(sum(cost_usd) filter (sub_agent), 0) as sub_agent_cost_usd
from replayed
