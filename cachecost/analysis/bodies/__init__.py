"""Analyses of request bodies. They walk a log once, in Python, and have their tokens priced in SQL."""
