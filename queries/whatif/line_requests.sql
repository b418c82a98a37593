-- The traffic of the threads that shrink somewhere or pause for `$pause_seconds`; with null, of all threads.
-- `link` is a request within its thread, and `previous_link` the one that it continues there, or else itself.
select
    row_id,
    stream,
    clock,
    continues,
    compacted,
    request_kind,
    sent_tokens,
    earlier_tokens,
    earlier_output_tokens,
    cache_read_tokens,
    hash(thread, row_id) as link,
    hash(thread, if(continues, previous_row, row_id)) as previous_link
from linked_requests
where
    selected and thread in (
        select signs.thread from linked_requests as signs
        where
            $pause_seconds::integer is null or entry_age_seconds >= $pause_seconds
            or (continues and sent_tokens < earlier_tokens and (compacted or earlier_tokens >= full_context_tokens()))
    )
