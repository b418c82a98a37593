-- The requests, with a key that all those share which can continue one another.
select
    requests.*,
    coalesce(moves.new_home, home_of(requests.conversation_id, requests.project)) as partition_key
from requests
left join moves on home_of(requests.conversation_id, requests.project) = moves.home
