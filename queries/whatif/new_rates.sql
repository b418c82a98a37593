-- The rates of the model that a replay sends its traffic to.
select *
from new_rates
