"""The way back: a table as a file (`writing`), as an array or a DataFrame (`conversion`), or edited."""
