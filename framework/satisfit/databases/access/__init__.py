"""Talking to databases: opening them, their layout and keys, reading a sample, and writing draws."""
