"""The type of each column: Boolean, categorical, numeric, a date, a key or free text; and whose it is.

Each column is read alone first. Then those that give a person away in company are hidden, ids are told from
catalogues, and keys get their shapes.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from satisfit.base.text import as_argument, show
from satisfit.data.schema import MOST_BITS, Column, Schema
from satisfit.plugin.registry import Registry
from satisfit.tables.columns.booleans import boolean_columns
from satisfit.tables.columns.ids import is_a_catalogue, is_an_event
from satisfit.tables.columns.keys import carried_column, with_pool, with_shape
from satisfit.tables.columns.labels import (
    FEW_LABELS,
    KEY_NAME,
    category_column,
    holds_codes,
    holds_digits,
    identifies,
    is_named_so,
    numbers_the_rows,
)
from satisfit.tables.columns.links import recurs
from satisfit.tables.columns.numbers import date_column, number_column, require_no_stray_words
from satisfit.tables.columns.openness import is_open, time_order
from satisfit.tables.columns.people import is_a_run, linked_to_people
from satisfit.tables.columns.quantities import DATE_WAYS, PLAIN, Conventions, read_as, settle
from satisfit.tables.columns.recognition import Finding, Recogniser
from satisfit.tables.limits import MAX_LEVELS
from satisfit.tables.sheet import NEARLY_ALL, Cells, Sheet

_ROWS_FOR_A_LOOKUP = 5
"""With fewer rows for each of its values, a column seldom gives a lookup enough evidence."""


@dataclass(frozen=True)
class Overrides:
    """What the user says of columns, by their names. The fields are options of `read_table`."""

    numeric: Collection[str]
    categorical: Collection[str]
    private: Collection[str]
    public: Collection[str]
    only: Collection[str] | None


def infer_schema(
    sheet: Sheet, told: Overrides, conventions: Conventions, registry: Registry | None
) -> Schema:
    inference = _Inference(sheet, told, Recogniser(registry, (*told.private, *told.public)))
    booleans, only, columns = boolean_columns(sheet), told.only, []
    for place, (name, cells) in enumerate(zip(sheet.names, sheet.columns, strict=True)):
        if only is not None and name not in only:
            key = identifies(sheet, name, cells) and holds_codes(cells)
            column = replace(carried_column(sheet, name, cells, key), blanks=True)
        elif name in told.categorical:
            column = category_column(sheet, name, cells, verbatim=True)
        elif name in booleans and name not in told.numeric and name not in told.private:
            column = booleans[name]
        elif only is not None:
            way = settle(sheet, place, conventions)
            column = _plain_column(sheet, name, cells, way, name in told.numeric, may_be_key=False)
        else:
            column = inference.alone(name, cells, settle(sheet, place, conventions))
        columns.append(_in_declared_order(column, cells) if cells.categories and column.discrete else column)
    if any(column.kind != "boolean" for column in columns):
        columns = inference.together(inference.beside_details(columns)) if only is None else columns
        columns = inference.finished(columns)
    schema = Schema(tuple(columns), sheet.named, sheet.header, sheet.frame)
    # People's details and keys beside other text can still be checked and made up.
    known = any(own.content or (own.kind == "key" and len(columns) > 1) for own in columns)
    if not (schema.modelled or known) and only is None:
        name = columns[0].name
        classes = (registry or Registry.installed()).classes.values() if len(columns) == 1 else ()
        for_texts = (own.name for own in classes if getattr(own, "texts", False))
        hint = next((f" To learn its pattern, add --class {own}." for own in for_texts), "")
        raise sheet.error(
            f"it holds only keys and free text, such as column {show(name)}, so there is no rule to learn. "
            f"If its values are categories, add --categorical {as_argument(name)}.{hint}"
        )
    require_no_stray_words(sheet, schema, told.categorical)
    return schema


@dataclass
class _Inference:
    """The passes over the columns, and what one leaves for the next."""

    sheet: Sheet
    told: Overrides
    recognise: Recogniser
    ways: dict[str, str | None] = field(default_factory=dict)
    """How each column whose type was not given is read as numbers or dates."""
    findings: dict[str, Finding] = field(default_factory=dict)
    things: set[str] = field(default_factory=set)
    """The columns of places, products and the like, whose real values may be drawn."""

    def alone(self, name: str, cells: Cells, way: str | None) -> Column:
        """A column, by its name and its own cells."""
        self.ways[name], sheet = way, self.sheet
        found = None if name in self.told.numeric else self.recognise(sheet, name, cells, way)
        if found and found.kind.personal and name in self.told.public:
            found = None
        if found:
            self.findings[name] = found
        if name in self.told.private or (found and found.kind.personal):
            return self.hidden(name, cells)
        if found and found.kind.trait:
            found = None
        if found is None and (way or name not in self.told.public):
            return _plain_column(sheet, name, cells, way, name in self.told.numeric)
        if found is None or found.kind.holds_things:
            self.things.add(name)
        few = len(cells.values) <= FEW_LABELS and (found is None or found.kind.holds_things)
        # A column of ids that all differ lists its table's own rows, and new rows need new ones.
        own_key = holds_digits(cells) and len(cells.values) > max(2, NEARLY_ALL * len(sheet))
        if not own_key and (few or recurs(cells)) and len(cells.values) <= MAX_LEVELS:
            column = category_column(sheet, name, cells, verbatim=name in sheet.nominal)
        else:
            key = own_key if name in self.things else bool(found and found.kind.check)
            column = carried_column(sheet, name, cells, key)
        return found.mark(column) if found else column

    def beside_details(self, columns: list[Column]) -> list[Column]:
        """A second look at labels of no kind that stand next to somebody's details, as surnames do."""
        seen = list(columns)
        for place, (column, cells) in enumerate(zip(columns, self.sheet.columns, strict=True)):
            name, near = column.name, columns[max(0, place - 1) : place + 2]
            settled = name in self.findings or name in self.told.public or self.ways.get(name, "") is not None
            if not settled and not column.private and (beside := [own for own in near if own.private]):
                found = self.recognise(self.sheet, name, cells, None, beside)
                if found and found.kind.personal:
                    self.findings[name] = found
                    seen[place] = self.hidden(name, cells)
        return seen

    def hidden(self, name: str, cells: Cells, numbered: bool = False) -> Column:
        """As somebody's details: a number that is never a level, or else a key or a text.

        If people may be `numbered` by it, a run of whole numbers is a key.
        """
        way, found = self.ways[name], self.findings.get(name)
        found = None if found and (found.kind.trait or found.kind.holds_things) else found
        column = None
        if way in DATE_WAYS:
            column = date_column(self.sheet, name, cells, way)
        elif way and not (found or name in self.things or KEY_NAME.fullmatch(name) or _are_codes(cells, way)):
            usual = _plain_column(self.sheet, name, cells, way, name in self.told.numeric)
            column = number_column(self.sheet, name, cells, way, True) if usual.values else usual
            column = None if numbered and name not in self.told.numeric and is_a_run(cells) else column
        if column is None or not column.numeric:
            key = holds_codes(cells) or bool(found and found.kind.check)
            column = carried_column(self.sheet, name, cells, key)
        self.things.discard(name)
        return replace(found.mark(column) if found else column, private=True)

    def together(self, columns: list[Column]) -> list[Column]:
        """The columns, after what they show of each other."""
        table = dict(zip(columns, self.sheet.columns, strict=True))
        traits = [name for name, found in self.findings.items() if found.kind.trait]
        changed = {}
        for column, reason in list(linked_to_people(table, traits, self.things)):
            if column.name in self.told.public or column.name not in self.ways:
                continue
            if column.name in self.things and not holds_digits(table[column]):
                changed[column] = self._pooled(column, table[column])
            else:
                hidden = self.hidden(column.name, table[column], column.name not in traits)
                changed[column] = replace(hidden, doubt=reason)
        for column, cells in table.items():
            if column in changed or column.private or column.content or column.name not in self.ways:
                continue
            if column.discrete and column.name not in self.told.public and is_an_event(column, table):
                changed[column] = carried_column(self.sheet, column.name, cells, True)
            elif column.name not in self.told.numeric and is_a_catalogue(column, table):
                changed[column] = category_column(self.sheet, column.name, cells)
        return self._pooled_together([changed.get(column, column) for column in columns])

    def _related(self, column: Column, table: dict[Column, Cells]) -> dict[Column, Cells]:
        """The other columns of the same kind of things."""
        alike = (own for own in table if own.content == column.content != "" and own.name in self.things)
        return {own: table[own] for own in alike if own != column and own.kind != "key"}

    def _pooled_together(self, columns: list[Column]) -> list[Column]:
        """Where cities are pooled, so are regions that are too rare for a rule to keep in their country."""
        table, rare = dict(zip(columns, self.sheet.columns, strict=True)), set()
        for column in columns:
            if column.kind == "text" and column.name in self.things:
                labels = {own: cells for own, cells in self._related(column, table).items() if own.discrete}
                rows = {own: cells.counts()[~cells.empty].mean() for own, cells in labels.items()}
                rare |= {own for own in rows if rows[own] < min(_ROWS_FOR_A_LOOKUP, max(rows.values()))}
        return [self._pooled(own, table[own]) if own in rare else own for own in columns]

    def _pooled(self, column: Column, cells: Cells) -> Column:
        return replace(carried_column(self.sheet, column.name, cells, False), content=column.content)

    def finished(self, columns: list[Column]) -> list[Column]:
        """With each key's shape, each pool of things, and whether each category is open."""
        table = dict(zip(columns, self.sheet.columns, strict=True))
        modelled = {own: cells for own, cells in table.items() if own.discrete or own.numeric}
        order, finished = time_order(modelled), []
        for column, cells in table.items():
            found = self.findings.get(column.name)
            if column in modelled:
                column = replace(column, open=is_open(column, cells, self.sheet.weights, order))
            elif column.name in self.things and column.kind == "text":
                column = with_pool(column, cells, self._related(column, table))
            elif not cells.empty.all():
                drawn_by_kind = bool(column.content and found and found.kind.draw)
                column = with_shape(column, cells, modelled, drawn_by_kind)
            finished.append(column)
        return finished


def _plain_column(
    sheet: Sheet, name: str, cells: Cells, way: str | None, numeric: bool, may_be_key: bool = True
) -> Column:
    """A column of no known kind."""
    column = None
    if way in DATE_WAYS:
        if not (KEY_NAME.fullmatch(name) and cells.sample[0].isdigit()):
            return date_column(sheet, name, cells, way)
        way = PLAIN
    if numeric or (way and not _are_codes(cells, way)):
        column = number_column(sheet, name, cells, way or PLAIN, numeric)
    if may_be_key and way and column and not numeric and len(sheet.columns) > 1 and column.precision == 0:
        if name in sheet.nominal or cells.dtype.startswith("timedelta"):
            return column
        named = KEY_NAME.fullmatch(name) and is_named_so(name, cells.counts(sheet.weights)[~cells.empty])
        if named or (not column.spelling and numbers_the_rows(cells, read_as(cells, way))):
            return carried_column(sheet, name, cells, True)
        if column.numeric and KEY_NAME.fullmatch(name):
            column = None
    if column:
        return column
    declared = name in sheet.nominal and len(cells.values) <= MOST_BITS
    if may_be_key and not declared and identifies(sheet, name, cells):
        return carried_column(sheet, name, cells, holds_codes(cells) or bool(KEY_NAME.fullmatch(name)))
    return category_column(sheet, name, cells, verbatim=declared)


def _are_codes(cells: Cells, way: str) -> bool:
    """Whether the values are whole numbers with more digits than a float holds."""
    long = np.flatnonzero(np.abs(read_as(cells, way)) >= 2**53)
    exact = isinstance(cells.values, list) and not cells.dtype.startswith("float")
    return exact and len(long) > 0 and all(text.lstrip("-").isdigit() for text in cells.sample)


def _in_declared_order(column: Column, cells: Cells) -> Column:
    if column.kind == "boolean" or column.values is not None:
        return replace(column, categories=cells.categories)
    places = {text: place for place, text in enumerate(cells.categories)}
    levels = sorted(column.levels, key=lambda level: places.get(level, -1))
    return replace(column, levels=tuple(levels), categories=cells.categories)
