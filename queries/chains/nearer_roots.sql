-- `roots`, with each pointer moved twice as far back. So a chain of n requests takes log n rounds.
select
    roots.row_id,
    coalesce(above.root, roots.root) as root,
    coalesce(above.root != roots.root, false) as moved
from roots
left join roots as above on roots.root = above.row_id
