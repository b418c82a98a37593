-- A cell without the spaces around it; null where it is empty or holds a database's word for null.
create macro to_text(cell) as
case
    when cell >= '!' and not ends_with(cell, ' ') and strlen(cell) > 4 then cell
    when trim(cell) not in ('', 'null', 'NULL', 'None', '\N', 'NaN', 'nan', 'NaT', 'n/a', 'N/A', 'NA', '-')
        then trim(cell)
end
