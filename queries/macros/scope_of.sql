-- The requests among which one may have its predecessor.
create macro scope_of(conversation_id, thread_id, project) as
hash(conversation_id, thread_id, if(conversation_id is null, project, null))
