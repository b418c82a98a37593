-- One row per file and model: what a table's own values prove about how to read it. Here `sent_tokens`
-- holds the input column whose meaning is in question.
with counts as (
    select
        source_id,
        model,
        to_count(sent_tokens, $dots) as input_count,
        greatest(to_count(cache_read_tokens, $dots), 0) as read_count,
        greatest(
            to_count(cache_write_tokens, $dots),
            greatest(to_count(cache_write_short_tokens, $dots), 0)
            + greatest(to_count(cache_write_long_tokens, $dots), 0)
        ) as write_count,
        to_count(output_tokens, $dots) as output_count,
        to_count(reasoning_tokens, $dots) as reasoning_count,
        to_count(total_tokens, $dots) - output_count as total_input_count,
        regexp_extract(timestamp, '^\s*(\d\d?)([/.-])(\d\d?)[/.-]\d\d', ['one', 'mark', 'two']) as date_parts,
        timestamp
    from raw_rows
    where copies > 0
),

judged as (
    select
        *,
        input_count >= 0 and read_count + write_count > 0 as cached,
        cached and read_count between filled_input_share() * input_count and input_count as nearly_full
    from counts
)

select
    source_id,
    model,
    count(*) filter (cached) as cached_rows,
    count(*) filter (cached and read_count + write_count > input_count) as overflowing_rows,
    min(distinct input_count, 10) filter (nearly_full) as nearly_full_sizes,
    min(distinct read_count, 10) filter (nearly_full) as nearly_full_reads,
    count(*) filter (cached and read_count > input_count) as rows_reading_more,
    count(*) filter (cached and total_input_count - input_count in (0, reasoning_count)) as rows_totalled_inside,
    count(*) filter (cached and total_input_count - input_count - read_count - write_count in (0, reasoning_count))
        as rows_totalled_apart,
    count(*) filter (reasoning_count > 0) as reasoning_rows,
    count(*) filter (output_count >= 0 and reasoning_count > output_count) as rows_reasoning_more,
    count(*) filter (date_parts['mark'] = '.' or try_cast(date_parts['one'] as int) > 12) as day_first_rows,
    count(*) filter (try_cast(date_parts['two'] as int) > 12) as month_first_rows,
    min(timestamp) filter (try_cast(date_parts['one'] as int) != try_cast(date_parts['two'] as int))
        as numeric_date
from judged
group by source_id, model
