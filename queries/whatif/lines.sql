-- One row per request of `line_requests`, in its line: the requests of a thread that go back to one opening.
-- `opening_tokens` is the size of a usual opening. A sub-agent that inherits a conversation does not show it.
with openings as (
    select
        stream,
        any_value(hash(model, project)) as client,
        any_value(sub_agent) as sub_agent,
        quantile_disc(sent_tokens, 0.5) filter (not continues and stored_tokens is distinct from 0) as usual_tokens,
        min(sent_tokens) as least_tokens
    from linked_requests
    where selected and replayable
    group by stream
),

floors as (
    select
        stream,
        least(
            coalesce(usual_tokens, least_tokens), min(usual_tokens) filter (not sub_agent) over (partition by client)
        ) as opening_tokens
    from openings
),

placed as (
    select
        line_requests.row_id,
        continues,
        sent_tokens,
        earlier_tokens,
        earlier_output_tokens,
        cache_read_tokens,
        opening_tokens,
        root as line,
        row_number() over in_order as place,
        coalesce(sent_tokens - lag(sent_tokens) over in_order, 0) as step_tokens,
        coalesce(
            continues and sent_tokens < earlier_tokens
            and (
                compacted
                or (earlier_tokens >= full_context_tokens() and sent_tokens < earlier_tokens * compacted_below_share())
            ),
            false
        ) as compacts,
        compacts and coalesce(
            earlier_output_tokens >= greatest(least_summary_tokens(), (sent_tokens - opening_tokens) * summary_share()),
            false
        ) as summary_logged
    from line_requests
    inner join line_roots on line_requests.link = line_roots.row_id
    inner join floors using (stream)
    where request_kind is distinct from 'keep_alive'
    window in_order as (partition by root order by clock, line_requests.row_id)
),

marked as (
    select
        *,
        coalesce(lead(summary_logged) over in_order, false) as summarizes,
        coalesce(place - max(if(compacts, place, null)) over in_order between 1 and reread_turns(), false) as rereads
    from placed
    window in_order as (partition by line order by place)
)

select
    *,
    max(sent_tokens) over same_line as peak_tokens,
    greatest(coalesce(avg(step_tokens) filter (place > 1 and not compacts and not rereads) over same_line, 0), 0)
        as usual_step_tokens
from marked
window same_line as (partition by line)
