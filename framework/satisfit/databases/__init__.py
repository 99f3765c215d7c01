"""Related tables: a thin layer above `learning`.

A child joined to its parents is a table, and so is a parent with sums of its children. The proposers find
the rules on those, and a direct learner fits each table given its parents.

    learn      access (open, find keys, sample families) -> planning -> model
    sample     drawing -> access (write)
    validate   checking, as SQL inside the database

`flat` runs the same planning and drawing on one table whose ids repeat. Nothing is imported here, because
every command asks `addresses` whether it was given a database.
"""
