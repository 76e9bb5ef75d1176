import numpy as np
import pytest

from wavefair.core.errors import InputError
from wavefair.formats.schedules.rates import read_rates
from wavefair.links.model.network import Network

PATH = Network.from_links([("a", "b"), ("b", "c")], weights=[6, 54])


def test_a_row_holds_for_its_slot_and_other_links_keep_their_weight(tmp_path):
    path = tmp_path / "r.csv"
    path.write_text("slot;source;target;rate;available\n0;b;a;1,5;\n2;b;c;;no\n2;a;b;9;TRUE\n")
    assert read_rates(path, PATH).tolist() == [[1.5, 54], [6, 54], [9, 0]]
    assert read_rates(path, PATH, slots=1).tolist() == [[1.5, 54]]
    assert read_rates(path, PATH, slots=4)[3].tolist() == [6, 54]


def test_arrays(tmp_path):
    np.save(tmp_path / "r.npy", [[1, 2], [3, 4]])
    np.savez(tmp_path / "r.npz", available=[[True, False]])
    assert read_rates(tmp_path / "r.npy", PATH).tolist() == [[1, 2], [3, 4]]
    assert read_rates(tmp_path / "r.npz", PATH).tolist() == [[6, 0]]
    with pytest.raises(InputError, match=r"shape \(2, 2\); give \(3 slots, 2 links\)"):
        read_rates(tmp_path / "r.npy", PATH, slots=3)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,a,b,-1,1\n", "row 2: rate is '-1'"),
        ("0,a,b,nan,1\n", "row 2: rate is 'nan'"),
        ("0,a,b,1,maybe\n", "row 2: available is 'maybe'"),
        ("0,a,b,1,1\n0,b,a,2,1\n", "row 2: link a - b has two rates in slot 0"),
    ],
)
def test_a_bad_trace_is_refused_with_its_row(tmp_path, rows, message):
    (tmp_path / "r.csv").write_text("slot,source,target,rate,available\n" + rows)
    with pytest.raises(InputError, match=message):
        read_rates(tmp_path / "r.csv", PATH)
