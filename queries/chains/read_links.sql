-- One row per unlinked request that read what an earlier request of its scope sent, to within `$step`
-- tokens. A step of 1 is for caches that count exactly; larger ones, for those that round to blocks.
with readers as (
    select
        unlinked.*,
        hash(scope, model_key, seen // $step + steps_short) as size_key
    from unlinked
    cross join unnest(if($step = 1, [0], [-1, 0, 1, 2])) as steps (steps_short)
    where
        unlinked.seen > 0
        and ($step <= 128 or unlinked.rounding > 0)
        -- What conversations open with is a shared front, however near it is to some prompt's size.
        and (
            $step = 1
            or hash(unlinked.model_key, unlinked.seen) not in (select opening_reads.read_key from opening_reads)
        )
),

-- A request that added nothing to the cache, or stopped at a mark far from its end, left no such entry.
writers as (
    select
        *,
        hash(scope, model_key, if($step = 1, coalesce(cached, sent), sent) // $step) as size_key
    from turns
    where
        coalesce(nullif(cached, 0), sent) > seen
        and (sent - coalesce(nullif(cached, 0), sent)) * 20 <= greatest(sent, 1024 * 20)
        and size_key in (select readers.size_key from readers)
),

matches as (
    select
        readers.*,
        writers.row_id as previous_row,
        writers.sent as previous_sent,
        readers.sent - writers.sent as growth
    from readers
    asof inner join writers on readers.size_key = writers.size_key and readers.place > writers.place
    where
        $step = 1
        or (
            readers.seen - writers.sent between -greatest(readers.rounding, 128) and least(writers.reply, $step)
            and readers.seen > writers.seen
        )
    qualify $step = 1 or row_number() over (partition by readers.row_id order by writers.place desc) = 1
),

-- With no ids, a size that many requests read and few wrote is a shared front, and proves no link.
fronts as (
    select
        scope,
        model_key,
        seen
    from matches
    where anonymous
    group by all
    having count(*) >= 3 and count(*) >= 2 * count(distinct previous_row)
),

siblings as (
    select
        matches.*,
        lag(row_id) over same_entry as sibling_row,
        lag(sent) over same_entry as sibling_sent,
        clock - lag(clock) over same_entry as sibling_microseconds,
        coalesce(
            sibling_microseconds <= 2500000
            and needed_sibling(sent, previous_sent, sibling_microseconds, sibling_sent, lag(reply) over same_entry),
            false
        ) as overtook
    from matches
    anti join fronts using (scope, model_key, seen)
    where matches.anonymous
    window same_entry as (partition by previous_row order by place)
),

-- Reading an older entry is either a fork from it, or a miss of the turns since. It is a miss when the
-- prompt could hold those turns, and a fork does not explain it.
forks as (
    select matches.*
    from matches
    inner join turns as latest on matches.before_row = latest.row_id
    inner join scopes on matches.scope = scopes.scope
    left join turns as sequel on matches.previous_row = sequel.before_row and sequel.settled
    where
        not matches.anonymous
        and (
            latest.sent <= matches.previous_sent
            or matches.sent < latest.sent * 0.98
            or not case
                when latest.model_key != matches.model_key then true
                -- The entry is the end of another branch, which nothing has continued yet.
                when latest.seen != matches.seen and sequel.before_row is null then false
                when matches.before_microseconds <= 2500000
                    then needed_sibling(
                        matches.sent, matches.previous_sent, matches.before_microseconds, latest.sent, latest.reply
                    )
                else matches.sent > latest.sent and matches.growth > coalesce(scopes.most_growth, 0) * 1.5
            end
        )
)

select
    row_id,
    if(overtook, sibling_row, previous_row) as previous_row,
    if(overtook, sibling_sent, previous_sent) as previous_sent,
    'counts' as basis
from siblings
where overtook or growth <= if(sibling_row is null, greatest(siblings.previous_sent, 32768), 8192)
union all
select
    row_id,
    previous_row,
    previous_sent,
    'conversation' as basis
from forks
