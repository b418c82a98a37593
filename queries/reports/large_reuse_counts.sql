-- How many large requests have each reuse share. Shares outside `bins` are rounded down to one of
-- 4,096 steps, so the result stays small however many requests there are.
with shares as (
    select
        cache_read_tokens / sent_tokens as share,
        floor(share * 4096) as bin
    from selected_requests
    where measured and request_kind is distinct from 'bucket' and sent_tokens > $large_tokens
)

select
    bin,
    if(list_contains($bins::double[], bin), share, bin / 4096) as share,
    count(*) as requests
from shares
group by 1, 2
