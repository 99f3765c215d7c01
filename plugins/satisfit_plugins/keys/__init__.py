"""Proposers of rules on keys and text."""
