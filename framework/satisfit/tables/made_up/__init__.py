"""The cells of drawn rows that no distribution gives: keys, free text and people's details."""
