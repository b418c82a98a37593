-- A cell without the spaces around it; null where it is empty or holds a database's word for null.
create macro to_text(cell) as
case
    when cell is null then null
    -- Most cells need no trimming, and are too long or begin with the wrong letter to be such a word.
    when
        cell >= '0' and not ends_with(cell, ' ')
        and (strlen(cell) > 4 or cell < 'N' or cell >= 'o' or cell between 'a' and 'n')
        then cell
    when trim(cell) not in ('', 'null', 'NULL', 'None', '\N', 'NaN', 'nan', 'NaT', 'n/a', 'N/A', 'NA', '-')
        then trim(cell)
end
