-- Requests with the same home can continue one another, and so must share a partition.
create macro home_of(conversation_id, project) as
hash(conversation_id, if(conversation_id is null, project, null))
