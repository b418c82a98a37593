-- A date that is not in ISO form, as a UTC time. A numeric one is only read if `date_order` says how.
create macro from_spelling(cell, date_order) as
case
    when regexp_matches(cell, '^\d\d?[/.-]\d\d?[/.-]\d\d(\d\d)?\b')
        then try_strptime(
            regexp_replace(
                regexp_replace(cell, '^(\d\d?)[/.-](\d\d?)[/.-](?:20)?(\d\d)\b,?T?\s*', '\1 \2 \3 '),
                '^(\d+) (\d+) (\d+) ',
                case date_order when 'dmy' then '20\3-\2-\1 ' when 'mdy' then '20\3-\1-\2 ' else '? ' end
            ),
            [
                '%Y-%m-%d %H:%M:%S', '%Y-%m-%d %H:%M:%S.%f', '%Y-%m-%d %H:%M', '%Y-%m-%d ',
                '%Y-%m-%d %I:%M:%S %p', '%Y-%m-%d %I:%M %p', '%Y-%m-%d %H:%M:%S%z', '%Y-%m-%d %H:%M:%S %z'
            ]
        )::timestamp
    else try_strptime(
        regexp_replace(replace(cell, ',', ''), '^[A-Za-z]{3} (\d\d? |[A-Za-z]{3} )| (GMT|UTC)$', '\1', 'g'),
        [
            '%d %b %Y %H:%M:%S', '%d %b %Y %H:%M:%S %z', '%d %b %Y %H:%M', '%d %b %Y', '%d %B %Y %H:%M:%S',
            '%d %B %Y %H:%M', '%d %B %Y', '%b %d %Y %H:%M:%S', '%b %d %Y %H:%M', '%b %d %Y %I:%M:%S %p',
            '%b %d %Y %I:%M %p', '%b %d %Y', '%B %d %Y %H:%M:%S', '%B %d %Y %H:%M', '%B %d %Y %I:%M:%S %p',
            '%B %d %Y %I:%M %p', '%B %d %Y', '%b %d %H:%M:%S %Y', '%d-%b-%y %H:%M:%S', '%d-%b-%y',
            '%d-%b-%Y %H:%M:%S', '%d-%b-%Y', '%Y-%m-%d %I:%M:%S %p', '%Y-%m-%d %I:%M %p', '%Y%m%dT%H%M%SZ',
            '%Y-%m-%d %H:%M:%S %z', '%Y-%m-%dT%H:%M%z', '%Y-%m-%dT%H:%MZ', '%Y.%m.%d %H:%M:%S', '%Y.%m.%d'
        ]
    )::timestamp
end
