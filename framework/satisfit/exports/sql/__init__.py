"""Rules in SQL. Names are quoted identifiers and values are string literals."""

from satisfit.exports.omissions import NotExpressibleError
from satisfit.exports.sql.predicates import Dialect, cell_fits, number, predicate
from satisfit.exports.sql.query import to_sql

__all__ = ["Dialect", "NotExpressibleError", "cell_fits", "number", "predicate", "to_sql"]
