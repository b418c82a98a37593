-- One row: the request ids in home-grown tables that stand on prompts of different sizes.
with conflicts as (
    select min(source) as source
    from valid_rows
    where
        format = 'table' and request_id is not null
        and hash(request_id) in (select repeated_ids.id_hash from repeated_ids)
    group by request_id
    having min(sent_tokens) < max(sent_tokens)
)

select
    count(*) as ids,
    min(source) as source
from conflicts
