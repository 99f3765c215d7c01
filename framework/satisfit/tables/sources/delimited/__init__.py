"""CSV and its kin. `reader` finds the `layout`, has the `parsers` cut the rows, and judges the `header`."""
