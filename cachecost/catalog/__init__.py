"""Prices and cache rules: the user's YAML, over the bundled YAML, over genai-prices."""
