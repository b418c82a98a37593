-- One row per value of a grouping field that `$share` of the selected requests have. `field` counts from 1.
with field_values as (
    select
        generate_subscripts(group_key, 1) as field,
        unnest(group_key) as value,
        requests,
        all_requests
    from (
        select
            group_key,
            count(*) as requests,
            sum(count(*)) over () as all_requests
        from selected_requests
        group by group_key
    ) as key_counts
)

select
    field,
    value
from field_values
where value is not null
group by all
having sum(requests) >= any_value(all_requests) * $share
