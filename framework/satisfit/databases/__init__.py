"""Related tables: the steps of `learning`, run on each table beside its parents.

A child joined to its parents is a table, and so is a parent with sums of its children. The proposers find
the rules on those, and a direct learner fits each table given its parents.

    learn      access (open, find keys, sample families) -> planning -> model
    sample     drawing -> sampling -> access (write)
    validate   checking, as SQL inside the database

`flat` runs the same planning and drawing on one table whose ids repeat. Nothing is imported here, because
every command asks `addresses` whether it was given a database.
"""
