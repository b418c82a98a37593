-- One row per shape of the objects in a column, down to three levels, with an example of it.
select any_value(c0) as example
from nested_cells
where starts_with(c0, '{')
group by try(json_keys(c0)), try(json_keys(c0, '$.*')), try(json_keys(c0, '$.*.*'))
order by count(*) desc, min(hash(c0)) asc
limit 2000
