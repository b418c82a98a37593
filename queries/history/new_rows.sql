-- One row per request that the history lacks, and per stored row that one of them withdraws. Equal rows are numbered
-- on from those that the history ever held.
with taken as (
    select
        identity_of(history_rows) as identity,
        max(occurrence) as occurrences
    from history_rows
    group by all
)

select
    live_rows.* replace (
        coalesce(taken.occurrences, 0) + row_number() over (
            partition by identity_of(live_rows) order by live_rows.origin, live_rows.line, live_rows.row_id
        ) as occurrence
    ),
    readings.content,
    readings.reading,
    false as withdrawn
from live_rows
inner join arrivals using (row_id)
left join readings using (origin)
left join taken on identity_of(live_rows) = taken.identity
where arrivals.outcome != 'known'
union all by name
select held_rows.* replace (true as withdrawn, null::map (varchar, varchar) as tags)
from held_rows
where
    row_id in (
        select pairs.stored_row from pairs
        inner join arrivals on pairs.live_row = arrivals.row_id
        where pairs.replaced
        union all
        select pairs.stored_row from pairs
        inner join partial_sums on pairs.live_row = partial_sums.row_id
        inner join arrivals on partial_sums.full_row = arrivals.row_id
    )
