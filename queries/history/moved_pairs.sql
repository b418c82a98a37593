-- One row per stored row that now stands in another place, as after a rotation, or whose day another download
-- has more or less of. Rows that both have an id are left to `copies/id_groups.sql`.
select
    max(row_id) filter (side = 'stored') as stored_row,
    max(row_id) filter (side = 'live') as live_row,
    false as replaced
from moved_rows
inner join moved_files using (file)
group by equals
having
    count(request_id) < 2
    and (
        min(origin) = max(origin)
        -- What was piped in may have been this very file.
        or bool_or(telling or ((has_run or whole or (side = 'stored' and origin = 'stdin')) and timestamp is not null))
    )
union all
select
    if(side = 'stored', row_id, full_row) as stored_row,
    if(side = 'stored', full_row, row_id) as live_row,
    side = 'stored' as replaced
from moved_sums
