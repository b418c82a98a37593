-- One row per file: the rows it held, and those of them that were rejected.
select
    source,
    sum(copies) as seen_rows,
    coalesce(sum(copies) filter (problem is not null), 0) as rejected_rows
from stored_rows
group by source
