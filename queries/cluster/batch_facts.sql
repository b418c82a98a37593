-- One row: a checksum that differs if a batch is read again after a change, and whether requests name others.
select
    coalesce(bit_xor(hash(stored_rows)), 0) as checksum,
    count(previous_request_id) > 0 as has_pointers
from stored_rows
