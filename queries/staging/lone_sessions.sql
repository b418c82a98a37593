-- LiteLLM makes up a session id for each request that brings none. Those are no conversations.
update stored_requests
set conversation_id = null
where
    format = 'litellm'
    and conversation_id in (
        select stored_requests.conversation_id
        from stored_requests
        group by stored_requests.conversation_id
        having count(*) = 1
    )
