-- One row per group: the tokens sent in lines that pass `$long_tokens`, and those in lines that got most of their
-- length in one step. Without ids, what looks like a long opening may be a conversation whose start was not found.
with steps as (
    select
        linked_requests.group_key,
        lines.line,
        lines.sent_tokens,
        lines.peak_tokens,
        if(lines.continues or lacks_conversation_id, lines.step_tokens, lines.sent_tokens) as added_tokens
    from lines
    inner join linked_requests on lines.row_id = linked_requests.row_id
    where lines.peak_tokens > $long_tokens
),

summed as (
    select
        group_key,
        sum(sent_tokens) as sent_tokens,
        max(added_tokens) >= max(peak_tokens) * one_document_share() as is_document
    from steps
    group by group_key, line
)

select
    group_key,
    sum(sent_tokens) as sent_tokens,
    sum(if(is_document, sent_tokens, 0)) as document_tokens
from summed
group by group_key
