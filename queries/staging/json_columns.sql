-- One row per set of keys in JSON Lines files. Null or empty keys mark lines that hold no JSON object.
select
    any_value(keys) as names,
    count(*) as lines
from (select json_keys(json) as keys from json_lines) as shapes
group by hash(keys)
order by lines desc, names asc
limit 20000
