-- One row per request that names a predecessor which its own home lacks.
select distinct
    hash(requests.previous_request_id) as pointer,
    home_of(requests.conversation_id, requests.project) as home
from requests
anti join requests as named
    on
        requests.previous_request_id = named.request_id
        and home_of(requests.conversation_id, requests.project) = home_of(named.conversation_id, named.project)
where requests.previous_request_id is not null
