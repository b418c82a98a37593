-- One row per row of a history that a ledger, or another of its own rows, also holds.
with firsts as (
    select
        identity,
        occurrence,
        coalesce(min(row_id) filter (not stored), min(row_id)) as first_row
    from identities
    group by all
    having count(*) > 1
)

select identities.row_id
from identities
inner join firsts using (identity, occurrence)
where identities.stored and identities.row_id != firsts.first_row
