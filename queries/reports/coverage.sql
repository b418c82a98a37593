-- One row per file: the requests kept from it, what they record, the times they cover, and how many are selected.
-- There can be thousands, and a sum is slow to fetch unless it is a bigint.
select
    source,
    sum(row_count)::bigint as loaded_rows,
    sum(if(day is null, row_count, 0))::bigint as undated_rows,
    sum(if(recorded, row_count, 0))::bigint as rows_with_reads,
    sum(columns('^rows_with_'))::bigint,
    sum(if(request_kind = 'bucket', row_count, 0))::bigint as buckets,
    min(first_time) as first_time,
    max(last_time) as last_time,
    sum(if(in_window, row_count, 0))::bigint as rows_in_window,
    sum(if(selected, row_count, 0))::bigint as selected_rows,
    sum(if(selected and request_kind is null, unchained_rows, 0))::bigint as rows_lacking_conversation,
    min(cells.first_time) filter (selected) as first_selected_time,
    max(cells.last_time) filter (selected) as last_selected_time
from cells
group by source
