-- With no conversation ids, hits join requests into runs. One row per request that begins or ends a run.
-- A request that does both is a one-shot, or a miss that no hit followed.
-- A request's roles are bits: it is in question (1), has a predecessor (2), is one (4).
with touches as (
    select
        row_id,
        1 as role
    from turns
    where anonymous and seen is not null
    union all
    select
        unnest([row_id, previous_row]) as row_id,
        unnest([2, 4]) as role
    from links
),

loose_ends as (
    select
        row_id,
        bit_or(role) in (1, 5) as begins,
        bit_or(role) in (1, 3) as ends
    from touches
    group by row_id
    having begins or ends
),

flagged as (
    select
        turns.*,
        loose_ends.begins,
        loose_ends.ends,
        -- Sizes in steps of a fifth.
        floor(4 * log2(turns.sent)) as size_step
    from turns
    inner join loose_ends on turns.row_id = loose_ends.row_id
),

growth as (
    select
        turns.scope,
        quantile_disc(turns.sent - found_links.previous_sent, [0.5, 0.97]) as tokens
    from found_links
    inner join turns on found_links.row_id = turns.row_id
    where turns.anonymous
    group by turns.scope
    having count(*) >= 20
),

balances as (
    select
        scope,
        sent,
        sum(sum(begins::integer - ends::integer)) over (partition by scope order by sent) as open_runs,
        sum(count(*)) over (partition by scope)::bigint as scope_ends
    from flagged
    group by scope, sent
),

-- Up to some size more runs begin than end, because conversations open there.
openings as (
    select
        scope,
        min(sent) filter (near_peak) as largest_opening,
        any_value(scope_ends) as scope_ends
    from (
        select
            *,
            open_runs > 0 and open_runs >= 0.85 * max(open_runs) over (partition by scope) as near_peak
        from balances
    ) as marked
    group by scope
),

-- Each further application opens in a step of its own, where far more runs begin than end.
steps as (
    select
        scope,
        size_step,
        sum(begins::integer - ends::integer) > 2.5 * sqrt(count(*) filter (begins != ends)) as opens,
        count(*) filter (not ends) / pow(2, size_step / 4) as density
    from flagged
    group by scope, size_step
),

-- Openings are distinct if they stand out from all longer beginnings. Those with a document do not.
contrasts as (
    select
        steps.scope,
        max(steps.density) filter (steps.opens) >= 3 * max(steps.density) filter (
            not steps.opens and pow(2, steps.size_step / 4) > openings.largest_opening
        ) as distinct_openings
    from steps
    inner join openings on steps.scope = openings.scope
    group by steps.scope
)

select
    flagged.* exclude (size_step),
    coalesce(flagged.sent > openings.largest_opening and not steps.opens, false) as past_openings,
    coalesce(contrasts.distinct_openings, false) as distinct_openings,
    greatest(coalesce(growth.tokens[1], 2000), 50) as usual_growth,
    greatest(coalesce(growth.tokens[2], 8192), 1024) as band_tokens,
    coalesce(flagged.entry_seconds, 300)::bigint * 1000000 as alive_microseconds,
    -- A few thousand are enough for `trusted_guesses`.
    hash(flagged.id_hash, flagged.moment, flagged.sent) % (1 + openings.scope_ends // 8000) = 0 as sampled,
    -- Sizes near the openings are judged apart, step by step.
    if(
        past_openings and flagged.sent > openings.largest_opening + band_tokens,
        0,
        flagged.size_step + past_openings::integer / 2
    ) as size_class
from flagged
inner join steps on flagged.scope = steps.scope and flagged.size_step = steps.size_step
inner join openings on flagged.scope = openings.scope
left join contrasts on flagged.scope = contrasts.scope
left join growth on flagged.scope = growth.scope
