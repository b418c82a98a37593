-- Stands for `write_hours` where no write is long-lived, so that there can be no downgrade.
select
    null::varchar as model,
    null::varchar as project,
    null::boolean as sub_agent,
    null::varchar as client_version,
    null::timestamp as hour,
    null::boolean as is_long,
    null::bigint as writes,
    null::timestamp as first_time,
    null::bigint as selected_writes,
    null::decimal(38, 12) as lost_usd
where false
