"""Fitting a cascade to rows. All of it is heuristic."""
