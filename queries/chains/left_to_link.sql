-- One row: the kinds of request that are still unlinked, so that steps with nothing to do can be skipped.
select
    count(*) filter (seen > 0) as readers,
    count(*) filter (seen > 0 and rounding > 0) as block_readers,
    count(*) filter (not anonymous) as in_conversations,
    count(*) filter (anonymous) as anonymous
from unlinked
