-- Whether one of `traits_of` a sum says how much it holds, and not whose it is.
create macro is_amount(trait) as
regexp_matches(trait.key, '(?i)^ (read|written|output)|token|cost|usd|spend|amount|total|count|requests|rate|latency')
and not regexp_matches(trait.key, '(?i)account|id$') and try_cast(ltrim(trait.value, '$') as double) is not null
