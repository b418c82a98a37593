-- The dearest single misses, with their evidence.
select * exclude (tags)
from misses
order by
    lost_usd desc nulls last, repaid_tokens desc, timestamp asc, request_id asc, source asc, line asc,
    conversation_id asc, sent_tokens asc
limit $rows
