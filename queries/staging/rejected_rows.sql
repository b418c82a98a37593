-- The first rejected rows. Where DuckDB read a file itself, `line` counts its non-blank lines.
with first_positions as (
    select
        source,
        min(line) filter (line_is_position) as first_position
    from stored_rows
    group by source
)

select
    stored_rows.source,
    case
        when stored_rows.line_is_position then stored_rows.line - first_positions.first_position + 1
        else stored_rows.line
    end as line,
    stored_rows.line_is_position,
    stored_rows.problem
from stored_rows
inner join first_positions on stored_rows.source = first_positions.source
where stored_rows.problem is not null and stored_rows.copies > 0
order by 1, 2, 4
limit $rows
