-- Whether a tag changes what its request costs.
create macro sets_price(name, value) as
name = 'context_window' or (list_contains(media_tags(), name) and try_cast(value as bigint) is not null)
