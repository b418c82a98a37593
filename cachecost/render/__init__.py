"""Results as terminal text, Markdown, JSON and CSV."""
