-- The columns of `partial_sums`, for a ledger with no equal rows.
select
    null::bigint as row_id,
    null::bigint as full_row
where false
