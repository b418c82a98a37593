-- The segments that a group belongs to, each as its field's position and its value: `2:acme-1`.
create macro segments_of(group_key) as
list_transform(generate_series(1, len(group_key)), lambda field: field || ':' || group_key[field])
