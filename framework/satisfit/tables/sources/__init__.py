"""Step 1: a file or an object in memory becomes a `Sheet`. `opening` picks the reader for its format."""
