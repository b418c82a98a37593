-- One row per set of keys in JSON Lines files. Null or empty keys mark lines that hold no JSON object.
select
    json_keys(json) as names,
    count(*) as lines
from json_lines
group by all
order by lines desc, names asc
limit 20000
