-- Stands for `learned_lifetimes` where every model promises one.
select
    null::ubigint as model_key,
    null::integer as learned_seconds
where false
