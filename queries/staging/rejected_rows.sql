-- The first rejected rows. Where DuckDB read a file itself, `line` counts its non-blank lines.
with first_positions as (
    select
        source,
        min(line) filter (line_is_position) as first_position
    from stored_rows
    group by source
)

select
    staged_rows.source,
    case
        when staged_rows.line_is_position then staged_rows.line - first_positions.first_position + 1
        else staged_rows.line
    end as line,
    staged_rows.line_is_position,
    staged_rows.problem
from staged_rows
inner join first_positions on staged_rows.source = first_positions.source
where staged_rows.problem is not null
order by 1, 2, 4
limit $rows
