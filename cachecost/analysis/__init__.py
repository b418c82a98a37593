"""Analyses: each runs queries on a ledger and returns one result."""
