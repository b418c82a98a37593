-- A time that is not in ISO form, as a UTC time. A numeric date is only read if `date_order` says how.
-- Zone abbreviations with two meanings (BST, CST, IST) give null.
create macro from_spelling(cell, date_order) as
list_transform(
    [
        regexp_extract(
            upper(replace(cell, chr(8239), ' ')),
            '^(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? )?(.+?)(?:(?:[ T:,@]| AT )+'
            || '(\d\d?:\d\d(?::\d\d)?)([.,]\d+)? ?([AP]M)? ?'
            || '(?:(?:GMT|UTC)?([+-])(\d\d?):?(\d\d)?(?: [A-Z]+| ?[(\[].*)?|([A-Z]+))?( \d{4})?)?$',
            ['day', 'clock', 'fraction', 'half', 'sign', 'hours', 'minutes', 'zone', 'year']
        )
    ],
    lambda part: try_strptime(
        regexp_replace(
            regexp_replace(part['day'] || part['year'], '[/., -]+', ' ', 'g'),
            '^(\d\d?) (\d\d?) (?:20)?(\d\d)$',
            case date_order when 'dmy' then '20\3 \2 \1' when 'mdy' then '20\3 \1 \2' else '?' end
        ),
        ['%Y %m %d', '%d %b %y', '%d %b %Y', '%b %d %Y', '%d %B %Y', '%B %d %Y']
    )
    + to_microseconds(
        epoch_us(
            try_strptime(
                '1970 ' || if(part['clock'] = '', '0:00', part['clock']) || part['half'],
                ['%Y %H:%M:%S', '%Y %H:%M', '%Y %I:%M:%S%p', '%Y %I:%M%p']
            )
        )
        + rpad(part['fraction'][2:7], 6, '0')::bigint
    )
    - to_minutes(
        case
            when part['sign'] != ''
                then (part['sign'] || '1')::int * (part['hours']::int * 60 + ('0' || part['minutes'])::int)
            when part['zone'] in ('', 'Z', 'UTC', 'GMT') then 0
            else 60 * [-8, -7, -7, -6, -5, -5, -4, 1, 2, 9][
                list_position(['PST', 'PDT', 'MST', 'MDT', 'CDT', 'EST', 'EDT', 'CET', 'CEST', 'JST'], part['zone'])
            ]
        end
    )
)[1]
