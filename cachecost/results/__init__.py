"""What analyses return and renderers draw. Field names are the JSON keys."""
