-- One row: what the ledger leaves to be worked out about its caches.
select
    bool_or(lacks_lifetimes and (long_seconds is not null or reads_need_writes)) as hides_writes,
    bool_or(if(writes_long_by_default, long_seconds, short_seconds) is null) as has_best_effort,
    bool_or(writes_long) as has_long_writes
from price_keys
left join rates using (price_key)
