-- One row per beginning of a run and kind of guess that is trusted for it.
select
    run_ends.*,
    trusted_guesses.reach,
    trusted_guesses.proven,
    1 as direction,
    trusted_guesses.worst_distance,
    trusted_guesses.doubtful
from run_ends
inner join trusted_guesses using (scope, size_class, ends)
where run_ends.begins
