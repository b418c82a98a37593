-- One row per day of the traffic: what its defects lost.
select
    day,
    coalesce(sum(defect_usd), 0) as defect_usd
from linked_requests
where selected
group by day
