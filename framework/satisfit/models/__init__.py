"""The user's object, the ways to get one, and what it does: draw, validate, repair, cover and compare."""
