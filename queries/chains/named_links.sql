-- One row per unsettled request that names its predecessor, which may be in another file or conversation.
select
    turns.row_id,
    named.row_id as previous_row,
    named.sent as previous_sent,
    'conversation' as basis
from turns as named
inner join turns on named.id_hash = turns.pointer
where not turns.settled and (named.moment, named.sent, named.id_hash) < (turns.moment, turns.sent, turns.id_hash)
