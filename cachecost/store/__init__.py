"""From paths to a DuckDB database of priced requests."""
