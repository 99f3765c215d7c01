"""The built-in kinds of column."""
