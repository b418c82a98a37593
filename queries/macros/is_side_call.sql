-- Whether a prompt is too small to belong to its conversation, as a request for a title is. Small prompts that
-- come over a minute before the conversation is `under_way` are its first turns.
create macro is_side_call(sent, moment, before_sent, smallest_entry, second_sent, under_way) as
sent < 8192
and sent * if(sent * 4 < before_sent, 1, 2) < coalesce(smallest_entry, before_sent, second_sent / 2)
and coalesce(moment > under_way - 60000000 or sent * 2 < before_sent, false)
