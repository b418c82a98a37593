-- The `aged_requests`, and the `followers` among them with the fates of their leaders.
select
    aged_requests.* replace (
        if(alongside, followers.hit, aged_requests.hit) as hit,
        if(alongside, followers.expired, aged_requests.expired) as expired,
        if(alongside, followers.readable_tokens, aged_requests.readable_tokens) as readable_tokens,
        if(alongside, followers.entry_age_seconds, aged_requests.entry_age_seconds) as entry_age_seconds,
        if(alongside, followers.old_seconds, aged_requests.old_seconds) as old_seconds,
        if(alongside, followers.front_age_seconds, aged_requests.front_age_seconds) as front_age_seconds
    )
from aged_requests
left join followers on aged_requests.row_id = followers.row_id
