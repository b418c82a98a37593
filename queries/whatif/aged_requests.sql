-- The `linked_requests`, with their `front_ages`.
select *
from linked_requests
left join front_ages using (row_id)
