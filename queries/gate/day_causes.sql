-- One row per group, day and cause of the selected requests.
select
    group_key,
    day,
    cause,
    kind,
    count(*) as requests,
    sum(repaid_tokens) as repaid_tokens,
    sum(lost_usd) as lost_usd
from explained_requests
where selected and basis is not null
group by all
