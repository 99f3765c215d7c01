import gzip
import lzma
from fractions import Fraction

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pysat.formula import CNF as PeerCNF
from pysat.solvers import Minisat22

import satisfit
from satisfit import Formula, SatisfitError, Space, cube
from satisfit_plugins.cnf import dimacs
from satisfit_plugins.cnf.formula import CNF
from satisfit_plugins.ltf.halfspace import Halfspace


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "rule.cnf").write_bytes(text.encode())
        return tmp_path / "rule.cnf"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "p cnf 4 2\n1 -2 0\n2 3 0\n",
        "\ufeffc a title\r\n\r\nP  CNF\t4 2 \r\n 1 -2 0\r\n\r\n2 3 0",
        "p cnf 4 2\n1\nc between\n-2 0 2\n3 0\n",
        "p cnf 4 2\n1 -2 0\n2 3 0\n%\n0\n",
        "c ind 1 2 0\nc ind 3 4 0\np cnf 4 2\n1 -2 1 0\n2 3 0\n",
        "c 4 variables\nc weights are not used\np cnf 4 2\n1 -2 0\n2 3 0\n",
    ],
)
def test_spellings_of_one_formula_read_alike(saved, text):
    assert dimacs.read(saved(text)) == Formula(CNF(4, [(1, -2), (2, 3)]), Space(4))


@pytest.mark.parametrize(
    ("comments", "names"),
    [
        ('c 1 PORT nonbool "8 0"\nc 2 SSL choice_bool', ("PORT", "SSL")),
        ("c 1 Base Feature\nc 2$ helper", ("Base Feature", "helper")),
        ("c 1 Server\nc 2 of these are unused", ("Server", "x2", "x3")),
        ("c 1 a\nc 2 a", ("a", "a_2")),
    ],
)
def test_names_come_from_comments(saved, comments, names):
    assert dimacs.read(saved(f"{comments}\np cnf {len(names)} 0\n")).names == names


@settings(deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.text() | st.sampled_from(['"a"', "A bool", "1 0\n2 0", " "]), min_size=2, max_size=2, unique=True
    )
)
def test_any_names_survive_a_round_trip(saved, names):
    formula = Formula(CNF(2, [(1, -2)]), Space(2), tuple(names))
    assert dimacs.read(saved(dimacs.write(formula))) == formula


def test_xor_lines_are_honoured(saved):
    rows = cube(4)
    g = dimacs.read(saved("p cnf 4 2\nx1 -2 3 0\nx 3 4 4 1 0\n")).concept
    assert (g(rows) == ((rows[:, :3].sum(axis=1) % 2 == 0) & (rows[:, 0] != rows[:, 2]))).all()


def test_weights_are_honoured_and_written_back(saved):
    path = saved("p cnf 2 1\nw 1 0.25\n1 2 0\n")
    assert satisfit.load(path).count() == Fraction(5, 8)
    assert satisfit.load(saved(dimacs.write(dimacs.read(path)))).count() == Fraction(5, 8)


@pytest.mark.parametrize(
    "head", ["p cnf 3 2\nc p show 1 2 0", "c ind 2 0\nc ind 1 0\np cnf 3 2", "p pcnf 3 2 2\nvp 1 2 0"]
)
def test_a_projection_is_counted_unless_ignored(saved, cli, head):
    path = saved(f"{head}\n1 2 0\n-2 3 0\n")
    assert cli("count", path, "--json").json["count"] == "3"
    assert cli("count", path, "--set", "dimacs-cnf.ignore_projection=true", "--json").json["count"] == "4"


@pytest.mark.parametrize("name", ["out.cnf", "out.json", "out.opb", "out.cnf.gz", "out.dnf.XZ"])
def test_a_projection_keeps_its_names_and_rows_in_any_file(saved, tmp_path, name):
    model = satisfit.load(saved("p cnf 4 3\nc p show 4 2 3 0\n1 2 0\n-1 4 0\n-3 -4 0\n"))
    model.export(tmp_path / name)
    for each in (model, satisfit.load(tmp_path / name)):
        assert each.count() == 4
        assert each.count(given={"x2": 0}) == 1
        assert each.count(given="x3 or x4") == 3
        assert len(each.cover(seed=0)) == 4


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("xz", lzma)])
def test_compressed_files_are_read_and_written_and_damage_is_named(tmp_path, suffix, module):
    path = tmp_path / f"rule.cnf.{suffix}"
    path.write_bytes(module.compress(b"c caf\xe9\np cnf 2 1\n1 2 0\n"))
    satisfit.load(path).export(path)
    assert b"p cnf 2 1" in module.decompress(path.read_bytes())
    assert satisfit.load(path).count() == 3
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(SatisfitError, match="damaged or cut short"):
        satisfit.load(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no 'p cnf"),
        ("1 2 0\n", "line 1: found '1 2 0'"),
        ("p dnf 2 1\n1 0\n", "Name the file .dnf"),
        ("p cnf 9999999999 0\n", "line 1: 9,999,999,999 variables"),
        ("p cnf 2 1\n1 3 0\n", "line 2: literal 3 is beyond"),
        ("p cnf 2 1\n1 two 0\n", "line 2: 'two' is not a literal"),
        ("p cnf 2 1\n1 2\n", "line 2: the last clause has no closing 0"),
        ("p cnf 2 2\n1 2 0\n", "promises 2 clauses but the file has 1"),
        ("p cnf 2 1\n1 0\n%\n2 0\n", "line 3: '%'"),
        ("p cnf 2 0\np cnf 2 0\n", "second 'p' line"),
        ("p cnf 2 0\ne 1 0\n", "quantifier"),
        ("p cnf 1 0\nc p weight 1 0.5 0\nc p weight 1 0.7 0\n", "line 3: the literal 1 already"),
        ("p cnf 2 0\nc p weight 1 2 0\n", "line 2: a weight above 1"),
        ("p cnf 2 0\nc p weight 1 -2 0\n", "line 2: a weight line"),
        ("p wcnf 2 1 9\n2 1 0\n", "MaxSAT"),
        ("p cnf 2 0\nc p show 0\n", "shows no variable"),
        ("p cnf 1 0\nw 1 1/0\n", "line 2: a weight line"),
    ],
)
def test_bad_files_get_a_message_that_names_the_cause(saved, text, message):
    with pytest.raises(SatisfitError, match=message):
        dimacs.read(saved(text))


def test_another_class_over_categories_is_written_so_that_a_solver_agrees():
    space, h = Space(6, (range(1, 4),)), Halfspace([2, 1, 0, -1, 1, 1], 3)
    with Minisat22(PeerCNF(from_string=dimacs.write(Formula(h, space)))) as solver:
        found = {tuple(int(k > 0) for k in model) for model in solver.enum_models()}
    rows = space.enumerate()
    assert found == set(map(tuple, rows[h(rows)].tolist()))


@pytest.mark.parametrize(
    ("comments", "count"),
    [
        ("c MUST MULTIPLY BY 1024 0", 3072),
        ("c MUST MULTIPLY BY 2**10\nc 1 a\nc 2 b", 3072),
        ("c MUST MULTIPLY BY 1 0", 3),
        ("c MUST MULTIPLY BY 7 0", 21),
        ("c MUST MULTIPLY BY 8 0\nw 1 1/4", 5),
        ("c MUST MULTIPLY BY 0 0", 0),
        ("c t mc\nc p weight 1 7 0\nc p show 1 0", 3),
        ("c t wmc\nc p weight 1 1/4 0\nc p weight 2 1/2 0\nc p show 1 0", Fraction(5, 8)),
        ("c p weight 1 2 0\nc p weight -1 3 0", 7),
        ("w 1 2\nw -1 3", 7),
        ("c p weight -1 0.25 0", Fraction(7, 4)),
        ("c p weight 1 0 0\nc p weight -1 0 0", 0),
        ("c t pwmc\nc p show 2 0\nc p weight 2 1e1 0\nc p weight -2 3 0", 13),
        ("c t is for time", 3),
    ],
)
def test_a_factor_and_the_kind_of_task_are_honoured(saved, comments, count):
    path = saved(f"p cnf 2 1\n{comments}\n1 2 0\n")
    assert satisfit.load(path).count() == count
    assert satisfit.load(saved(dimacs.write(dimacs.read(path)))).count() == count


@pytest.mark.parametrize(
    "comment",
    ["c MUST MULTIPLY BY many", "c t amc-complex", r'c 1 "\ud800"'],
)
def test_a_comment_that_cannot_be_honoured_is_refused_by_line(saved, comment):
    with pytest.raises(SatisfitError, match="line 2: "):
        dimacs.read(saved(f"p cnf 2 1\n{comment}\n1 2 0\n"))
