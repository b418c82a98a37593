-- A number as a UTC time. Its size tells the unit: no two units overlap between 2001 and 2100.
create macro from_number(amount) as
case
    -- A spreadsheet's count of days.
    when amount between 36526 and 73050 then make_timestamp((round((amount - 25569) * 86400) * 1e6)::bigint)
    when amount between 20000101 and 20991231 then try_strptime(amount::bigint::varchar, '%Y%m%d')
    when amount between 9e8 and 5e9 then make_timestamp((amount * 1e6)::bigint)
    when amount between 9e11 and 5e12 then make_timestamp((amount * 1e3)::bigint)
    when amount between 2e13 and 2.1e13 then try_strptime(amount::bigint::varchar, '%Y%m%d%H%M%S')
    when amount between 9e14 and 5e15 then make_timestamp(amount::bigint)
    when amount between 9e17 and 5e18 then make_timestamp((amount / 1e3)::bigint)
end
