-- The traffic, with `$seconds` asked for wherever it is on offer. Null changes nothing.
select
    *,
    case when replayable and $seconds::integer in (offered_short, offered_long) then $seconds::integer end
        as new_seconds,
    coalesce(new_seconds = offered_long, false) as goes_long,
    0 as new_minimum_tokens
from traffic
