"""The HTML report: one file, with its charts, their tables and Plotly inside."""
