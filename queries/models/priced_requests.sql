-- One row per request, with its rates and its costs. Costs are null where the model is unpriced.
with rated_requests as (
    select
        requests.*,
        rates.* exclude (price_key, since, until, above_tokens, up_to_tokens, week_slots, undated)
    from requests
    left join rates
        on
            hash(requests.model, requests.provider, requests.service_tier, requests.speed, requests.region)
            = rates.price_key
            -- A bucket is a sum of requests, so only its context window can place it in a length tier.
            and case
                when requests.request_kind is distinct from 'bucket' then requests.sent_tokens
                when requests.tags['context_window'] = '200k-1M' then 200001
                else 1
            end between rates.above_tokens + 1 and rates.up_to_tokens
            and case
                when requests.timestamp is null then rates.undated
                else
                    requests.timestamp >= rates.since and requests.timestamp < rates.until
                    -- The Unix epoch fell on a Thursday, 144 half hours into its week.
                    and (
                        rates.week_slots is null
                        or rates.week_slots[(epoch_ms(requests.timestamp) // 1800000 + 144) % 336 + 1] = '1'
                    )
            end
),

split_requests as (
    select
        *,
        coalesce(cache_read_tokens, 0) as read_tokens,
        coalesce(
            writes_unasked and cache_write_tokens is null and cache_read_tokens is not null
            and sent_tokens >= minimum_tokens,
            false
        ) as writes_assumed,
        if(writes_assumed, sent_tokens - read_tokens, coalesce(cache_write_tokens, 0)) as written_tokens,
        coalesce(cache_write_long_tokens, if(writes_long_by_default, written_tokens, 0)) as long_tokens,
        sent_tokens - read_tokens - written_tokens as plain_tokens,
        -- The lifetime of the prompt's end. Short-lived entries come after long-lived ones.
        case
            when written_tokens > long_tokens then short_seconds
            when long_tokens > 0 then coalesce(long_seconds, short_seconds)
        end as entry_seconds,
        hash(coalesce(resolved_model, model)) as model_key,
        -- A ping's reads are no reuse, and without a cache nobody would send it.
        cache_read_tokens is not null and (request_kind is distinct from 'keep_alive') as measured
    from rated_requests
)

select
    *,
    usd(plain_tokens, input_rate) + usd(read_tokens, read_rate)
    + usd(written_tokens - long_tokens, write_short_rate) + usd(long_tokens, write_long_rate) as cost_usd,
    usd(if(request_kind = 'keep_alive', 0, sent_tokens), input_rate) as no_reuse_cost_usd
from split_requests
