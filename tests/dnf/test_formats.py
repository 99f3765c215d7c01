from fractions import Fraction

import numpy as np
import pytest

import satisfit
from satisfit import Formula, SatisfitError, Space, cube, row_keys
from satisfit_plugins.dnf.dimacs import read_dnf, write_dnf
from satisfit_plugins.dnf.formula import DNF, random_dnf
from satisfit_plugins.dnf.pla import read_pla, write_pla

TWO_OUTPUTS = ".i 3\n.o 2\n.ilb a b c\n.ob left right\n1-- 10\n-11 ~1\n000 -0\n.e\n"
both_formats = pytest.mark.parametrize(("read", "write"), [(read_dnf, write_dnf), (read_pla, write_pla)])


@pytest.fixture
def saved(tmp_path):
    def save(text, name="formula"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "text", "count"),
    [
        ("f.dnf", "p dnf 3 1\n1 0\n", 4),
        ("f.dnf", "c p dnf 9 9\np\tdnf\t3\t1\n1\nc between\n\t0", 4),
        ("f.dnf", "\ufeff\r\nP DNF 3 2 \r\n\r\n +1 0 1 -2 0\r\n", 4),
        ("f.dnf", "c 1 term follows\np dnf 3 1\n0\n", 8),
        ("f.dnf", "p dnf 3 0\n", 0),
        ("f.dnf", "p dnf 3 2\n1 -1 0\n2 2 0\n", 4),
        ("f.dnf", "p dnf 40 1\nw 1 1/4\nw 3 0.9\n1 -2 0\n", Fraction(1, 8)),
        ("f.dnf", "p dnf 3 1\n1 0\n%\n0\n\x1a", 4),
        ("f.cnf", "p cnf 3 1\n1 0\n\x1a", 4),
        ("f.opb", "+1 x3 >= 1 ;\n\x1a", 4),
        ("f.pla", ".i 3\n.o 1\n1-0 1\n", 2),
        (
            "f.pla",
            "# title\r\n.I 3\r\n.o 1\r\n.type fr\r\n.p 3\r\n1 2 0|1 # on\r\n000 0\r\n01\r\n1 1\r\n.end",
            3,
        ),
        ("f.pla", ".i 3\n.o 1\n.e\n", 0),
    ],
)
def test_files_give_their_counts(saved, name, text, count):
    found = satisfit.load(saved(text, name)).count()
    assert found == count
    assert found.exact


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_dnf, "c\np dnf 3 2\n1 0\nc\n\n2 -4 0\n", "line 6: literal -4 is beyond"),
        (read_dnf, "p dnf 3 1\n99999999999999999999999 0\n", "line 2: literal 9+ is beyond"),
        (read_dnf, "p dnf 3 1\n1 - 2 0\n", "line 2: '-' is not a literal"),
        (read_dnf, "p dnf 3 1\n1-2 0\n", "line 2: '1-2' is not a literal"),
        (read_dnf, "p dnf 3 2\n1 0\n2\n\nc\n", "line 3: the last term has no closing 0"),
        (read_dnf, "p dnf 3 2\n1 0\n", "line 1: the header promises 2 terms"),
        (read_dnf, "\n1 0\np dnf 3 1\n", "line 2: found '1 0'"),
        (read_dnf, "", "no 'p dnf"),
        (read_dnf, "p cnf 3 1\n1 0\n", "line 1: .* Name the file .cnf"),
        (read_dnf, "p dnf 3 1\n1 0\np dnf 3 1\n", "line 3: .* one formula"),
        (read_dnf, "p dnf 999999999999 0\n", "line 1: .* between 0 and 10,000,000"),
        (read_dnf, "p dnf 3 1\nc ind 1 2 0\n1 0\n", "line 2: projection"),
        (read_dnf, "p dnf 3 1\nx1 2 0\n", "line 2: XOR"),
        (read_dnf, "p dnf 3 0\nw 1 5/4\n", "line 2: a weight needs"),
        (read_dnf, "p dnf 3 0\nw 1 1/0\n", "line 2: a weight needs"),
        (read_dnf, "p dnf 3 0\nw -1 1/4\n", "line 2: a weight needs"),
        (read_dnf, "p dnf 3 0\nw 1 1/4\nw 1 1/3\n", "line 3: variable 1 already"),
        (read_pla, TWO_OUTPUTS, "2 outputs.*--set pla.output=NAME: 'left', 'right'"),
        (read_pla, "1-0 1\n", "line 1: .* before .i and .o"),
        (read_pla, ".i 3\n.o 1\n1- 1\n111 1\n", "line 3: this cube does not have 3 inputs"),
        (read_pla, ".i 3\n.o 1\n1?0 1\n", r"line 3: '\?' in a cube"),
        (read_pla, ".i 3\n.o 1\n.p 2\n110 1\n", "line 3: .p promises 2"),
        (read_pla, ".i 3\n.o 1\n.ilb a b\n", "line 3: .ilb has 2 names"),
        (read_pla, ".i 3\n.o 1\n.type r\n", "line 3: .type 'r'"),
        (read_pla, ".mv 3 2 4\n", "line 1: '.mv' is not supported"),
        (read_pla, ".i 1\n.o 1\n.e\n1 1\n", "line 4: .* follows the end"),
    ],
)
def test_a_bad_file_gets_its_line_and_cause(saved, read, text, message):
    with pytest.raises(SatisfitError, match=message):
        read(saved(text))


@pytest.mark.parametrize(("output", "count"), [("left", 4), ("right", 2), ("2", 2)])
def test_an_output_is_chosen_by_name_or_number(saved, output, count):
    assert satisfit.load(saved(TWO_OUTPUTS, "f.pla"), settings={"pla.output": output}).count() == count


@both_formats
def test_a_formula_and_its_awkward_names_survive_a_round_trip(saved, read, write):
    names = ("a b", "#c", "line\n1 0", '"q"', "50%20", "größe", "$x\\")
    formula = Formula(random_dnf(7, rng=np.random.default_rng(0), terms=9, width="0..7"), Space(7), names)
    assert read(saved(write(formula))) == formula


def test_weights_are_written_or_refused(saved):
    formula = Formula(DNF.from_terms(2, [{0: 1}]), Space(2, weights={0: Fraction(1, 3), 1: Fraction(1)}))
    assert read_dnf(saved(write_dnf(formula))) == formula
    with pytest.raises(SatisfitError, match="weights"):
        write_pla(formula)


@both_formats
@pytest.mark.parametrize("terms", [[{}], [{0: 1, 1: 0}, {2: 1, 5: 0}]])
def test_categorical_columns_stay_one_hot(saved, read, write, terms):
    g, space = DNF.from_terms(7, terms), Space(7, (range(1, 4), range(4, 7)))
    written = read(saved(write(Formula(g, space)))).concept
    rows = space.enumerate()
    assert set(row_keys(cube(7)[written(cube(7))]).tolist()) == set(row_keys(rows[g(rows)]).tolist())


@pytest.mark.parametrize(
    ("name", "prose", "label"),
    [
        ("f.cnf", "c by Jürgen\np cnf 1 1\n1 0\n", "c 1 Größe\np cnf 1 1\n1 0\n"),
        ("f.dnf", "c by Jürgen\np dnf 1 1\n1 0\n", "c 1 Größe\np dnf 1 1\n1 0\n"),
        ("f.opb", "* by Jürgen\n+1 x1 >= 1 ;\n", '* name x1 "Größe"\n+1 x1 >= 1 ;\n'),
        ("f.pla", "# by Jürgen\n.i 1\n.o 1\n1 1\n", ".ilb Größe\n.i 1\n.o 1\n1 1\n"),
    ],
)
def test_latin_1_is_harmless_in_a_comment_and_refused_in_a_name(tmp_path, name, prose, label):
    (tmp_path / name).write_text(prose, encoding="latin-1")
    assert satisfit.load(tmp_path / name).count() == 1
    (tmp_path / name).write_text(label, encoding="latin-1")
    with pytest.raises(SatisfitError, match=r"line 1: .* not UTF-8"):
        satisfit.load(tmp_path / name)
