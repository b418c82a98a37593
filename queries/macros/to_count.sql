-- A token count: null if not recorded, and far below zero if the cell holds something else.
-- A cast to bigint would round 7.6 to 8, so the number is read as a double and checked.
create macro to_count(cell double, dots_group_thousands) as
case
    when cell between 0 and 1e13 and cell = floor(cell) then cell::bigint
    when cell is not null then -1000000000000000
end, -- noqa: PRS
(cell varchar, dots_group_thousands) as
case
    when cell is null then null
    when cell = '0' then 0
    when cell >= '1' and not contains(cell, '.') and not contains(cell, '-') and try_cast(cell as integer) > 0
        then cell::bigint
    when
        try_cast(cell as double) between 0 and 1e13
        and try_cast(cell as double) = floor(try_cast(cell as double))
        and not (dots_group_thousands and contains(cell, '.'))
        then cell::double::bigint
    when lower(trim(cell)) in ('', 'null', 'none', 'nan', 'n/a', 'na', '-', '\n') then null
    when
        regexp_full_match(trim(cell), '[1-9]\d{0,2}([,''’ \x{a0}\x{202f}]\d{3}){1,3}(\.0+)?')
        then regexp_replace(cell, '\.0+\s*$|\D', '', 'g')::bigint
    when
        dots_group_thousands and regexp_full_match(trim(cell), '[1-9]\d{0,2}(\.\d{3}){1,3}(,0+)?')
        then regexp_replace(cell, ',0+\s*$|\D', '', 'g')::bigint
    when
        regexp_full_match(cell, '[\s\x{a0}]*\d{1,13}([.,]00?)?[\s\x{a0}]*')
        then regexp_extract(cell, '\d+')::bigint
    else -1000000000000000
end
