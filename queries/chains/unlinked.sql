-- One row per request that has no predecessor so far, though its scope has earlier requests.
select turns.*
from turns
anti join found_links on turns.row_id = found_links.row_id
where not turns.settled and turns.place > 1
