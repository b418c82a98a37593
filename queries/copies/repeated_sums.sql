-- One row per row that says nothing but what others do.
select *
from enclosing_spans
union all by name
select *
from regrouped_reports
union all by name
select *
from summaries
anti join regrouped_reports using (row_id)
union all by name
select *
from restated_requests
anti join enclosing_spans using (row_id)
union all by name
select
    row_id,
    source,
    sent_tokens
from distinct_requests
semi join partial_sums using (row_id)
anti join summaries using (row_id)
