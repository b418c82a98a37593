-- An aggregate: how often something could go wrong, how often it did, and what the `charged` requests lost.
create macro signal_sum(name, chance, event, charged, usd, tokens) as
{
    'signal': name,
    'chances': count(*) filter (chance),
    'events': count(*) filter (chance and event),
    'lost_usd': coalesce(sum(usd) filter (charged), 0)::decimal(38, 12),
    'repaid_tokens': coalesce(sum(tokens) filter (charged), 0)::bigint
}
