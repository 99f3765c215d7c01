"""Tables in, the same tables out.

A file becomes a `Table` in four steps, which `reading` runs in turn:

1. `sources`: the file, or an object in memory, becomes a `sheet` of untyped cells;
2. `rows`: blank rows, totals and those that the options exclude are left out;
3. `columns`: each column gets a type, which gives the schema;
4. `encoding`: the cells become that schema's codes and numbers.

`matching` does the same under a schema that exists already. `output` goes the other way, after `made_up`
has filled in the keys and people's details.
"""

import lazy_loader

# The names are in `__init__.pyi`. Each is imported on first use, so that `validate` loads no writer.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
