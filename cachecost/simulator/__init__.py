"""Synthetic ledgers: seeded conversations played through a simulated prompt cache.

`traffic` plans what clients send, and `cache` decides what each request reads, by mechanism. So the true
cause of every miss is known without any of the rules that the analyses use.
"""
