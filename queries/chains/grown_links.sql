-- One row per unlinked request of a conversation that is just a little longer than the one before it.
select
    unlinked.row_id,
    unlinked.before_row as previous_row,
    unlinked.before_sent as previous_sent,
    'conversation' as basis
from unlinked
inner join scopes on unlinked.scope = scopes.scope
where
    not unlinked.anonymous
    and unlinked.sent between unlinked.before_sent * 0.98 and unlinked.before_sent * 1.25
    and not is_side_call(
        unlinked.sent, unlinked.moment, unlinked.before_sent,
        scopes.smallest_entry, scopes.second_sent, scopes.under_way
    )
