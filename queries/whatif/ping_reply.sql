-- One row: the length of a ping's reply, by the ledger's own pings where it has some.
select coalesce(median(output_tokens), least_reply_tokens())::bigint as reply_tokens
from linked_requests
where selected and request_kind = 'keep_alive'
