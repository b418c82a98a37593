-- Whether a prompt is too small to belong to its conversation, as a request for a title is.
create macro is_side_call(sent, before_sent, smallest_hit, mean_sent) as
sent < 8192 and sent * 2 < coalesce(smallest_hit, before_sent, mean_sent / 2)
