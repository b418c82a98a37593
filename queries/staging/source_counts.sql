-- One row per file: the rows it held, and those of them that were rejected.
select
    source,
    sum(copies)::bigint as seen_rows,
    sum(if(problem is null, 0, copies))::bigint as rejected_rows
from stored_rows
group by source
