"""Judging a ledger: against limits, a baseline, or another part of itself."""
