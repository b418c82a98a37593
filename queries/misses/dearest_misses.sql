-- The dearest of the candidates, which may have been gathered from several partitions.
select *
from dearest_candidates
order by
    lost_usd desc nulls last, repaid_tokens desc, timestamp asc, request_id asc, source asc, line asc,
    conversation_id asc, sent_tokens asc
limit $rows
