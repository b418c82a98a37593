-- One row per one-shot request with no conversation id, held against the front that its kind usually reads
-- or, where prompts of one size are written again and again, against that size.
with one_shots as (
    select run_ends.*
    from run_ends
    where
        run_ends.begins and run_ends.ends
        and run_ends.row_id not in (select found_links.row_id from found_links)
        and run_ends.row_id not in (select found_links.previous_row from found_links)
),

reads as (
    select
        scope,
        model_key,
        seen,
        count(*) as requests
    from one_shots
    group by all
),

beginnings as (
    select
        scope,
        model_key,
        count(*) as runs
    from run_ends
    where begins
    group by all
),

usual_fronts as (
    select
        scope,
        model_key,
        arg_max(seen, (requests, seen)) filter (seen > 0) as usual_front
    from reads
    inner join beginnings using (scope, model_key)
    group by scope, model_key
    -- A few among many conversations are conversations that ended at once.
    having
        max(requests) filter (seen > 0) >= greatest(3, sum(requests) * 0.2)
        and sum(requests) * 3 >= any_value(beginnings.runs)
),

fronted as (
    select
        one_shots.*,
        usual_fronts.usual_front,
        -- A prompt gets edited, so the front is the one read most recently.
        coalesce(last_value(nullif(seen, 0) ignore nulls) over in_order, usual_front) as recent_front,
        avg((seen > 0)::integer) over nearby as reading_share,
        -- Where several applications take turns, it may be another's.
        min(nullif(seen, 0)) over nearby < 0.9 * max(seen) over nearby as mixed,
        case
            when seen > 0 then if(abs(cached - usual_front) * 50 < usual_front, usual_front, seen)
            when usual_front is null then null
            when
                count(*) filter (seen > 0) over (partition by scope, model_key, cached) >= 3
                and cached > 0
                and cached < sent
                then cached
            when sent < recent_front or mixed then null
            when cached >= recent_front * 0.98 then recent_front
            -- Uncached requests scattered among cached ones are another application's.
            when cached is null or reading_share < 0.05 then recent_front
        end as front
    from one_shots
    left join usual_fronts using (scope, model_key)
    window
        in_order as (partition by scope, model_key order by place),
        nearby as (partition by scope, model_key order by place rows between 10 preceding and 10 following)
),

rewrites as (
    select
        scope,
        model_key,
        quantile_disc(cached, [0.1, 0.9]) as sizes
    from fronted
    where seen = 0 and cached > 0 and front is null
    group by scope, model_key
    having count(*) >= 10 and sizes[2] - sizes[1] <= greatest(2048, sizes[1] * 0.1)
),

held as (
    select
        fronted.*,
        coalesce(
            fronted.front,
            if(fronted.cached between 1 and rewrites.sizes[2] * 1.5, least(fronted.cached, rewrites.sizes[2]), null)
        ) as shared
    from fronted
    left join rewrites using (scope, model_key)
    where shared is not null
)

select
    row_id,
    lag(row_id) over in_order as previous_row,
    coalesce(front, least(shared, lag(shared) over in_order)) as previous_sent,
    if(front is null, 'rewrite', 'front') as basis
from held
window in_order as (partition by scope, model_key, front order by place)
qualify previous_row is not null
