"""Reading and writing frames, tables and results."""
