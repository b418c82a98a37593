-- One row per request of the lines, pointing at the one that it continues, or at itself.
select
    link as row_id,
    previous_link as root
from line_requests
