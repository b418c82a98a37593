-- The rows of a history's small files, less those that imports side by side stored twice.
select distinct * exclude (row_id)
from history_rows
