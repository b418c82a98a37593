-- One row per request that has no predecessor so far, though its scope has earlier requests.
-- `loose_turns` holds all of `turns`, or only those that were unlinked at first.
select loose_turns.*
from loose_turns
anti join found_links on loose_turns.row_id = found_links.row_id
where not loose_turns.settled and loose_turns.place > 1
