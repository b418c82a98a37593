-- The valid rows of batch `$batch`, with a key that all copies of a request share.
select
    * replace (row_id + ($batch::bigint << 49) as row_id),
    if(
        request_id is not null,
        hash(request_id),
        identity_of(
            request_id, timestamp, model, sent_tokens, cache_read_tokens, cache_write_tokens, output_tokens,
            conversation_id, origin
        )
    ) as partition_key
from stored_rows
where problem is null and copies > 0
