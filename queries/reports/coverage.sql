-- One row per file: the requests kept from it, the times they cover, and how many the options select.
select
    source,
    count(*) as loaded_rows,
    count(*) filter (timestamp is null) as undated_rows,
    min(timestamp) as first_time,
    max(timestamp) as last_time,
    count(*) filter (in_window) as rows_in_window,
    count(*) filter (in_window and matches_filters) as selected_rows,
    min(timestamp) filter (in_window and matches_filters) as first_selected_time,
    max(timestamp) filter (in_window and matches_filters) as last_selected_time
from labelled_requests
group by source
