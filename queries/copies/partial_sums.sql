-- One row per sum of `compared_rows` that was downloaded before its day was over, or from the middle of it, and that
-- another side has in full. Two servers' sums may differ on any day. So the two files must differ only at an end of the
-- one that has less, and hold equal sums for some other time.
with dated_sums as (
    select
        row_id,
        side,
        file,
        timestamp,
        sent_tokens,
        settled,
        timestamp in (min(timestamp) over same_file, max(timestamp) over same_file) as at_end,
        hash(
            timestamp,
            provider,
            service_tier,
            list_sort(list_filter(traits_of(compared_rows), lambda trait: not is_amount(trait))) -- noqa: PRS
        ) as subject
    from compared_rows
    where request_kind = 'bucket' and request_id is null and timestamp is not null
    window same_file as (partition by file)
    qualify count(*) over (partition by file, subject) = 1
),

lesser as (
    select
        *,
        first_value(row_id) over fullest_first as full_row,
        first_value(side) over fullest_first as full_side,
        list_sort([file, first_value(file) over fullest_first]) as files
    from dated_sums
    where not settled
    window fullest_first as (partition by subject order by sent_tokens desc, file asc)
    qualify sent_tokens < first_value(sent_tokens) over fullest_first
),

disagreements as (
    select
        files,
        list(distinct timestamp) as times
    from lesser
    group by files
    having bool_and(at_end)
),

equal_sums as (
    select
        equals,
        list(file) as holders
    from equal_rows
    semi join dated_sums using (row_id)
    group by equals
),

overlapping as (
    select files
    from disagreements
    inner join equal_rows on disagreements.files[1] = equal_rows.file
    inner join equal_sums using (equals)
    where disagreements.files[2] in equal_sums.holders and equal_rows.timestamp not in disagreements.times
)

select
    row_id,
    side,
    full_row
from lesser
semi join overlapping using (files)
where side != full_side
