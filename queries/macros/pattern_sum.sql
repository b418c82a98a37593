-- An aggregate over rows that each stand for some `requests`: one pattern's evidence, with the number, first time and
-- loss of those that are `charged` to it.
create macro pattern_sum(name, is_sign, is_chance, charged, requests, time, usd) as
{
    'pattern': name,
    'signs': sum(if(is_sign, requests, 0))::bigint,
    'chances': sum(if(is_chance, requests, 0))::bigint,
    'requests': sum(if(charged, requests, 0))::bigint,
    'first_seen': min(if(charged, time, null)),
    'lost_usd': sum(if(charged, usd, null))::decimal(38, 12)
}
