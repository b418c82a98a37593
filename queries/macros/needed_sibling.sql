-- Whether a request that read the same entry as one sent moments before also needed that one's entry: it is
-- long enough to hold that request and its reply, or both add the same large document.
create macro needed_sibling(sent, entry_tokens, gap_microseconds, sibling_sent, sibling_reply) as
(gap_microseconds > 0 and sent > sibling_sent + sibling_reply)
or ((sent - entry_tokens) * 4 > entry_tokens and abs(sent - sibling_sent) * 50 < sent - entry_tokens)
