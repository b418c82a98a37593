-- One row per range of request sizes. Two ranges make a doubling, and one begins at `$large_tokens`.
with sized as (
    select
        *,
        ceil(2 * log2(sent_tokens / greatest($large_tokens, 1))) as step
    from selected_requests
    where measured and (request_kind is distinct from 'bucket')
)

select
    min(sent_tokens) as least_tokens,
    max(sent_tokens) as most_tokens,
    round(avg(sent_tokens))::bigint as mean_tokens,
    count(*) as requests,
    sum(cache_read_tokens) / sum(sent_tokens) as reuse_share,
    sum(cost_usd) as cost_usd
from sized
group by step
order by step
