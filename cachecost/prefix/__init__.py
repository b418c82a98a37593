"""Request bodies as a prompt cache sees them: a sequence of parts, in which only an unbroken prefix counts."""
