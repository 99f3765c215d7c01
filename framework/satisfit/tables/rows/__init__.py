"""Step 2: which of a sheet's rows count, and how often."""
