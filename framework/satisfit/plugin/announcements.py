"""What a plugin's hooks return. Code is named as `"module:attribute"` and imported only when it is used."""

from dataclasses import KW_ONLY, dataclass

ANY_CLASS = "*"


@dataclass(frozen=True)
class Part:
    """A densifier, generator, counter or SQ learner.

    `concept` is the class that a densifier or SQ learner learns (`"*"` for any), or that a counter or
    generator takes. `produces` is the class of a densifier's g, where that differs. `spaces` lists what
    the part handles beyond the uniform cube: `"categorical"`, `"weighted"`.
    """

    name: str
    target: str
    _: KW_ONLY
    concept: str
    produces: str | None = None
    spaces: tuple[str, ...] = ()
    summary: str = ""


@dataclass(frozen=True)
class ConceptClass:
    """A class of rules, and the names of its default parts.

    `codec` is a `Concept` subclass. `random_target(n, *, rng, **options)` returns a concept. With no
    `sq_learner`, the densifier's g is final. With no `densifier`, the class is stored but not learned.
    A `general` class holds other classes' rules too, so `auto` turns to it only if they fall short.
    """

    name: str
    _: KW_ONLY
    codec: str
    random_target: str | None = None
    densifier: str | None = None
    generator: str | None = None
    counter: str | None = None
    sq_learner: str | None = None
    general: bool = False
    summary: str = ""


@dataclass(frozen=True)
class DirectClass:
    """A class of distributions that are not uniform on a set, with its `DirectLearner`.

    `codec` is a `Distribution` subclass. `random_target(n, *, rng, **options)` returns one.
    A `conditional` class models the other columns given those that are `Column.given`, and completes such
    rows as fast as it draws. Related tables are fitted by such a class first.
    A class for `texts` learns a table of one column, read as text. Its codec is a `TextDistribution`, and
    `--class auto` does not try it.
    """

    name: str
    _: KW_ONLY
    codec: str
    learner: str
    random_target: str | None = None
    conditional: bool = False
    texts: bool = False
    summary: str = ""


@dataclass(frozen=True)
class Format:
    """A formula format, chosen by file suffix.

    `reader(path, **options)` returns a `Formula`. `writer(formula)` returns the file's text; it is handed
    concepts of any class, and converts them through `Concept.expression` or refuses them. `comment` starts a
    comment line, in which an export says that its model was rejected.
    """

    name: str
    _: KW_ONLY
    suffixes: tuple[str, ...]
    reader: str | None = None
    writer: str | None = None
    comment: str = ""
    summary: str = ""


@dataclass(frozen=True)
class Function:
    """A test on text that a rule can call by name, as in `luhn(card)`.

    `target(text)` returns whether one cell passes, and never gets a blank. The Python export copies its
    source, so it should stand at the top level of its module and import what it needs in its body.
    """

    name: str
    target: str
    _: KW_ONLY
    summary: str = ""


@dataclass(frozen=True)
class ColumnKind:
    """What a column may hold, such as emails or barcodes.

    `recognise(sample)` takes a `ColumnSample` and returns a `Recognition` or None. Without it, a column is of
    this kind if its cells pass `check`, the name of a `Function`, which is then offered as a rule.
    `draw(request)` returns made-up cells for a `StandInRequest`. Without it they take the column's shape.

    No output holds the cells of a `personal` kind. A `trait`, such as sex, identifies nobody, but shows that
    an id which determines it is a person's. A kind with none of these four holds things, such as cities,
    which are drawn as they are.
    """

    name: str
    _: KW_ONLY
    recognise: str | None = None
    check: str | None = None
    draw: str | None = None
    personal: bool = False
    trait: bool = False
    summary: str = ""

    @property
    def holds_things(self) -> bool:
        return not (self.check or self.draw or self.personal or self.trait)


@dataclass(frozen=True)
class Command:
    """A subcommand of `satisfit`. `target` is a `typer.Typer` or a function with typer's annotations."""

    name: str
    target: str
    _: KW_ONLY
    summary: str = ""
