-- One row per segment of `$segments`, each written `field:value`, with its requests.
select
    segment,
    sum(requests) as requests
from (
    select
        unnest(segments_of(group_key)) as segment,
        count(*) as requests
    from selected_requests
    group by group_key
) as key_counts
where segment in (select unnest($segments::varchar[]))
group by segment
