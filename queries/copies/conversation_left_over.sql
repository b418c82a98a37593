-- One row per sum of a coding agent's conversation whose requests other files hold, with what is left of it beyond
-- those. Its reader has taken off the requests of its own file.
with keyed as not materialized (
    select
        *,
        regexp_replace(lower(model), '-20\d{6}|\[1m\]$', '', 'g') as model_name
    from distinct_requests
    anti join repeated_sums using (row_id)
    where conversation_id is not null
),

streams as (
    select distinct origin
    from keyed
    where format in ('claude-code', 'claude-telemetry', 'copilot') and request_kind is null
),

agent_sums as (
    select
        -- `codex exec` names no model.
        * replace (if(format = 'codex-exec', null, model_name) as model_name),
        -- A stream's result restates the runs before it. Other files' sums add up.
        if(origin in (select streams.origin from streams), origin, format) as series
    from keyed
    where
        request_kind = 'bucket'
        and format in ('claude-code', 'claude-telemetry', 'codex-exec', 'copilot', 'gemini-headless')
),

wanted as (
    select distinct
        series,
        conversation_id,
        model_name
    from agent_sums
),

logged as (
    select
        wanted.*,
        count(*) as requests,
        coalesce(sum(keyed.sent_tokens), 0) as logged_sent_tokens,
        coalesce(sum(keyed.cache_read_tokens), 0) as logged_read_tokens,
        coalesce(sum(keyed.cache_write_tokens), 0) as logged_write_tokens,
        coalesce(sum(keyed.cache_write_long_tokens), 0) as logged_long_tokens,
        coalesce(sum(keyed.output_tokens), 0) as logged_output_tokens
    from wanted
    inner join keyed using (conversation_id)
    anti join valid_rows on wanted.series = valid_rows.origin and keyed.request_id = valid_rows.request_id
    where keyed.request_kind is distinct from 'bucket' and coalesce(wanted.model_name = keyed.model_name, true)
    group by all
)

select
    row_id,
    source,
    sent_tokens as whole_tokens,
    left_of(sent_tokens, sum(sent_tokens) over so_far, logged_sent_tokens) as sent_left,
    left_of(cache_read_tokens, sum(cache_read_tokens) over so_far, logged_read_tokens) as read_left,
    left_of(cache_write_tokens, sum(cache_write_tokens) over so_far, logged_write_tokens) as written_left,
    left_of(cache_write_long_tokens, sum(cache_write_long_tokens) over so_far, logged_long_tokens) as long_left,
    left_of(output_tokens, sum(output_tokens) over so_far, logged_output_tokens) as output_left,
    nullif(left_of(bucket_requests, sum(bucket_requests) over so_far, requests), 0) as requests_left
from agent_sums
inner join logged
    on
        agent_sums.series = logged.series and agent_sums.conversation_id = logged.conversation_id
        and agent_sums.model_name is not distinct from logged.model_name
-- Where only a part is logged, it is the later part: an agent gains a better log, and deletes its oldest.
window so_far as (
    partition by logged.series, logged.conversation_id, logged.model_name order by timestamp desc, line desc, row_id asc
)
