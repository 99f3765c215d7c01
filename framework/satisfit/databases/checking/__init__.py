"""The rules of each table in words and in SQL, and `validate`."""
