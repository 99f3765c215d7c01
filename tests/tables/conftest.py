import csv

import pytest


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes, exactly as given, and return the path."""

    def save(content, name="rows.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def as_text(tmp_path):
    """A table as the CSV that is written for it."""
    from satisfit.tables import write_tables

    def text(table, **options):
        write_tables([table], table.schema, tmp_path / "written.csv", **options)
        return (tmp_path / "written.csv").read_bytes().decode()

    return text


@pytest.fixture
def column(saved):
    """Read values as the first of two columns."""
    from satisfit.tables import read_table

    def read(values, name="c", **options):
        text = f"{name};flag\n" + "".join(f"{value};{row % 2}\n" for row, value in enumerate(values))
        return read_table(saved(text), **options)

    return read


@pytest.fixture
def cells(as_text):
    """The first column of a table, as it is written."""
    return lambda table: [
        row[0] for row in csv.reader(as_text(table).splitlines()[1:], delimiter=table.schema.separator)
    ]
