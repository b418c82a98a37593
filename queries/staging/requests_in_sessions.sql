-- One row per request, with no conversation id where a gateway made it up.
select
    distinct_requests.* replace (
        if(lone_sessions.row_id is null, distinct_requests.conversation_id, null) as conversation_id
    )
from distinct_requests
left join lone_sessions on distinct_requests.row_id = lone_sessions.row_id
