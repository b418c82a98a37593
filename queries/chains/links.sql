-- One row per request that has a predecessor. `basis` is `conversation` (ids), `counts` (inferred),
-- `crowd` (inferred, but the predecessor may be another of the same size), or for one-shot requests
-- `front` or `rewrite`, where `previous_sent` is only the part taken to be shared.
select
    row_id,
    before_row as previous_row,
    before_sent as previous_sent,
    'conversation' as basis,
    least(before_sent, sent) > seen as may_repay
from turns
where settled
union all
select
    row_id,
    previous_row,
    previous_sent,
    basis,
    true as may_repay
from found_links
