-- A cell as a UTC time; null if it is none. With no zone given it is UTC, the session's zone.
-- A cast straight to timestamp would drop an offset, and would take "PM" for the name of a zone.
create macro to_time(cell, date_order) as
case
    when cell[5] in ('-', '/') and cell[3] between '0' and '9' and cell[2] between '0' and '9' and cell[-1] not in ('M', 'm')
        then coalesce(
            make_timestamp(epoch_us(try_cast(cell as timestamptz))),
            make_timestamp(epoch_us(try_cast(upper(replace(cell, ',', '.')) as timestamptz))),
            from_spelling(cell, date_order)
        )
    when try_cast(cell as double) is not null then from_number(cell::double)
    when cell is not null then from_spelling(cell, date_order)
end
