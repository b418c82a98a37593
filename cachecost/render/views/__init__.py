"""One module per command: its result as a document, and as the rows of its CSV."""
