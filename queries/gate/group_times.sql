-- One row per value of the one grouping field, the earliest on average first.
select coalesce(group_key[1], '') as value
from sums
group by all
order by sum(row_count * (day - date '2000-01-01')) / sum(row_count), 1
