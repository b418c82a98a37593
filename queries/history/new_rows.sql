-- One row per request that the history lacks.
select distinct_requests.* replace (arrivals.occurrence as occurrence)
from distinct_requests
inner join arrivals on distinct_requests.row_id = arrivals.row_id
where not arrivals.is_held
