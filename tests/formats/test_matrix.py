import numpy as np
import pytest

from wavefair.core.errors import InputError
from wavefair.formats.tables.matrix import as_matrix
from wavefair.formats.tables.reader import read_table


def matrix_of(text):
    body, labels = as_matrix(read_table(text))
    kept = [at for at in range(max(*body.filled, len(body.header))) if at not in labels]
    rows = [body.row(row)[labels[0]] for row in range(len(body))] if labels else None
    return body.number_block(*kept), rows, list(map(body.name, kept)) if body.header else None


@pytest.mark.parametrize(
    ("text", "rows", "columns"),
    [
        ("-50.5,-60\n-70,NA\n", None, None),
        ("-50,5 -60,0\n-70,0 nan\n", None, None),
        ("# the gain table in dBm\n-50.5 -60\n-70 NaN\n", None, None),
        ("Year,2024\na,b\n-50.5,-60\n-70,\n", None, ["a", "b"]),
        ("Survey,\n,\n-50.5,-60\n-70,\n", None, None),
        ("0,1\n-50.5,-60\n-70,\n", None, ["0", "1"]),
        (",0,1\n0,-50.5,-60\n1,-70,\n", ["0", "1"], ["0", "1"]),
        ("user,1,2\n007,-50.5,-60\n8,-70,\n", ["007", "8"], ["1", "2"]),
        ("a,b,who,ok\n-50.5,-60,u,yes\n-70,,v,yes\n", ["u", "v"], ["a", "b"]),
        ("who,a,b\n,dBm,dBm\nu,-50.5,-60\nv,-70,\nTotal,-120.5,-60\n", ["u", "v"], ["a", "b"]),
        ("who,a,b\n,-,-\nu,-50.5,-60\nv,-70,\n", ["u", "v"], ["a", "b"]),
        ("a b\nu -50.5 -60\nv -70 NA\n", ["u", "v"], ["a", "b"]),
        ("Hall\nYear;2024\n\nwho;AP 1;AP 2\nu;-50,5;-60\nv;-70;\n", ["u", "v"], ["AP 1", "AP 2"]),
    ],
)
def test_a_matrix_is_found_with_or_without_labels(text, rows, columns):
    values, *labels = matrix_of(text)
    np.testing.assert_equal(values, [[-50.5, -60], [-70, np.nan]])
    assert labels == [rows, columns]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n4,5", "row 2: .*truncated"),
        ("1,2\n3,x\n4,5\n", "row 2: column 2 'x'"),
        ("a,b\n", "no row of numbers"),
    ],
)
def test_a_broken_matrix_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        matrix_of(text)
