-- A cell as a UTC time; null if it is none. With no zone given it is UTC, the session's zone.
-- A cast straight to timestamp would drop an offset, and would take "PM" for the name of a zone.
create macro to_time(cell, date_order) as
case
    when
        (cell like '20__-%' or cell like '20__/%') and cell[3] not in ('-', '/')
        and not ends_with(cell, 'M') and not ends_with(cell, 'm')
        then coalesce(
            make_timestamp(epoch_us(try_cast(cell as timestamptz))),
            make_timestamp(epoch_us(try_cast(upper(replace(cell, ',', '.')) as timestamptz))),
            from_spelling(cell, date_order)
        )
    when try_cast(cell as double) is not null then from_number(cell::double)
    when cell is not null then from_spelling(cell, date_order)
end
