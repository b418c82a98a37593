-- Stands for `write_evidence` where the ledger states all about its writes.
select
    null::ubigint as evidence_key,
    null::boolean as long_lived,
    null::bigint as written_up_to_tokens
where false
