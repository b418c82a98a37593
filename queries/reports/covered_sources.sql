-- One row per file, from the rows of `coverage`, which may have been gathered from several partitions.
select
    source,
    sum(columns('rows|buckets')),
    min(columns('^first_')),
    max(columns('^last_'))
from coverage
group by source
