-- One row: what an import does. A request is updated when it was stored before its response had finished.
select
    count(*) filter (not is_held and not id_is_held) as added_requests,
    count(*) filter (not is_held and id_is_held) as updated_requests,
    count(*) filter (is_held) as known_requests,
    count(*) filter (not is_held and place_is_held) as doubtful_requests
from arrivals
