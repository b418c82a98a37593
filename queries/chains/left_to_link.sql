-- One row: the kinds of request that are still unlinked, so that steps with nothing to do can be skipped, and
-- whether they are few among all.
select
    count(*) filter (seen > 0) as readers,
    count(*) filter (seen > 0 and rounding > 0) as block_readers,
    count(*) filter (not anonymous) as in_conversations,
    count(*) filter (anonymous) as anonymous,
    count(*) * 4 < (select sum(scopes.last_place) from scopes) as few
from unlinked
