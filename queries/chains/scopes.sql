-- One row per scope: what its hits show about how it behaves.
select
    scope,
    max(sent - before_sent) filter (reads_before) as most_growth,
    min(sent) filter (reads_before) as smallest_hit,
    min(before_microseconds) filter (reads_before) / 1e6 as quickest_hit_seconds,
    max(before_microseconds) filter (reads_before and seen * 2 > before_sent) / 1e6 as slowest_hit_seconds,
    max(entry_seconds) as entry_seconds,
    bool_or(seen > 0) as ever_read,
    avg(sent) as mean_sent
from turns
group by scope
