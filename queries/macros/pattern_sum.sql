-- An aggregate: one pattern's evidence, with the number, first time and loss of the requests `charged` to it.
create macro pattern_sum(name, signs, chances, charged, time, usd) as
{
    'pattern': name,
    'signs': coalesce(signs, 0),
    'chances': coalesce(chances, 0),
    'requests': count(*) filter (charged),
    'first_seen': min(time) filter (charged),
    'lost_usd': (sum(usd) filter (charged))::decimal(38, 12)
}
