-- One row per tag.
select distinct unnest(map_keys(tags)) as name
from requests
