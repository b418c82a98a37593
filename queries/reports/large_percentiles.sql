-- One row per percentile, interpolated linearly between the two requests around its rank. It is exact
-- once `large_reuse_counts` holds the unrounded shares of `bins`.
with ranked_shares as (
    select
        bin,
        share,
        sum(sum(requests)) over (order by share) as last_rank,
        last_rank - sum(requests) + 1 as first_rank
    from large_reuse_counts
    group by bin, share
),

wanted_ranks as (
    select
        percent,
        1 + percent * (select max(ranked_shares.last_rank) - 1 from ranked_shares) / 100 as wanted_rank
    from unnest([10, 25, 50, 75, 90]) as percents (percent)
)

select
    wanted_ranks.percent,
    below.share + (above.share - below.share) * (wanted_ranks.wanted_rank - floor(wanted_ranks.wanted_rank))
        as share,
    [below.bin, above.bin] as bins
from wanted_ranks
inner join ranked_shares as below
    on floor(wanted_ranks.wanted_rank) between below.first_rank and below.last_rank
inner join ranked_shares as above
    on ceil(wanted_ranks.wanted_rank) between above.first_rank and above.last_rank
order by wanted_ranks.percent
