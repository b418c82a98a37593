-- One row per request, with its rates and its costs. `cost_usd` is that of the tokens sent.
-- Costs are null where the model is unpriced.
-- A name that is used beside its definition is planned and computed again at each use, hence the steps.
with with_writes as (
    select
        *,
        coalesce(cache_read_tokens, 0) as read_tokens,
        case
            when cache_write_tokens is not null then cache_write_tokens
            when cache_read_tokens is null or sent_tokens < minimum_tokens then 0
            when writes_unasked then sent_tokens - cache_read_tokens
            when not coalesce(reads_need_writes, false) then 0
            when request_kind = 'bucket' then if(cache_read_tokens > 0, sent_tokens - cache_read_tokens, 0)
            else greatest(least(sent_tokens, coalesce(written_up_to_tokens, 0)) - cache_read_tokens, 0)
        end as written_tokens,
        coalesce(long_lived and long_seconds is not null and request_kind is distinct from 'bucket', false)
            as proved_long
    from blended_requests
),

split_requests as (
    select
        *,
        coalesce(cache_write_long_tokens, if(writes_long_by_default or proved_long, written_tokens, 0)) as long_tokens,
        written_tokens > 0 and (cache_write_tokens is null or proved_long) as writes_assumed,
        sent_tokens - read_tokens - written_tokens as plain_tokens,
        hash(coalesce(resolved_model, model)) as model_key,
        -- A ping's reads are no reuse, and without a cache nobody would send it.
        cache_read_tokens is not null and (request_kind is distinct from 'keep_alive') as measured
    from with_writes
)

select
    *,
    -- The lifetime of the prompt's end. Short-lived entries come after long-lived ones.
    case
        when written_tokens > long_tokens then short_seconds
        when long_tokens > 0 then coalesce(long_seconds, short_seconds)
    end as entry_seconds,
    usd(plain_tokens, input_rate) + usd(read_tokens, read_rate)
    + usd(written_tokens - long_tokens, write_short_rate) + usd(long_tokens, write_long_rate) as cost_usd,
    usd(if(request_kind = 'keep_alive', 0, sent_tokens), no_reuse_rate) as no_reuse_cost_usd,
    -- Reasoning is part of the output count. Null where the count or its rate is unknown.
    usd(output_tokens, if(output_tokens = 0, input_rate, output_rate)) as output_usd,
    cost_usd + output_usd as total_usd
from split_requests
