import numpy as np
import pytest
from scipy import sparse
from scipy.io import mmwrite

from wavefair.core.errors import InputError
from wavefair.formats.networks.network import read_network
from wavefair.formats.networks.own_files import write_network
from wavefair.links.model.network import Network

PATH = [[0, 1], [1, 2]]  # of four links, the last alone


@pytest.mark.parametrize(
    ("name", "text", "weights"),
    [
        ("g.graph", "4 2\n2\n1 3\n2\n\n", [1, 1, 1, 1]),
        ("g.graph", "% title\r\n\r\n4 2\r\n2\r\n% note\r\n1\t3\r\n2\r\n\r\n\r\n", [1, 1, 1, 1]),
        ("g.graph", "4 2 1\n2 9\n1 9 3 8\n2 8\n\n", [1, 1, 1, 1]),
        ("g.graph", "4 2 10\n5 2\n\n6 1 3\n7 2\n8", [5, 6, 7, 8]),
        ("g.metis", "4 2 111 2\n1 5 0 2 9\n1 6 0 1 9 3 8\n1 7 0 2 8\n1 8 0\n", [5, 6, 7, 8]),
        ("g.col", "c title\np edge 4 2\nn 2 6\ne 1 2\ne 3 2\n", [1, 6, 1, 1]),
        ("g.txt", "c title\np col 4 4\ne 1 2\ne 2 1\n\ne 2 3\nE 3 2\n", [1, 1, 1, 1]),
    ],
)
def test_metis_and_dimacs(tmp_path, name, text, weights):
    (tmp_path / name).write_bytes(text.encode())
    network = read_network(tmp_path / name)
    assert network.link_ids == (1, 2, 3, 4)
    assert network.conflicts.tolist() == PATH
    assert network.weights.tolist() == weights


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.graph", "%\n4 2\n2\n1 3\n2\n", "line 2: the header claims 4 vertices, but 3 follow"),
        ("g.graph", "2 2\n2\n1 3\n2\n", "line 1: the header claims 2 vertices, but 3 follow"),
        ("g.graph", "3 5\n2\n1 3\n2\n", "line 1: the header claims 5 edges, but 2 follow"),
        ("g.graph", "3 2\n2\n%\n1 2 3\n2\n", "line 4: neighbour is '2'.*self-loop"),
        ("g.graph", "3 2\n2\n1 4\n2\n", "line 3: neighbour is '4'.*from 1 to 3"),
        ("g.graph", "3 2\n2\n1 3\n1\n", "line 3: neighbour is '3'.*does not list this one"),
        ("g.graph", "3 2\n2\n1 3\nx\n", "line 4: .*'x'"),
        ("g.graph", "2 1 11\n1 2\n1 1 1\n", "line 2: a weight is missing"),
        ("g.graph", "2 1 10\n1 2\n-1 1\n", "line 3: weight is '-1'"),
        ("g.col", "p edge 3 2\ne 1 2\n", "line 1: the header claims 2 edges, but 1 follow"),
        ("g.col", "p edge 3 1\ne 2 2\n", "line 2: .*self-loop"),
        ("g.col", "p edge 3 1\ne 0 2\n", "line 2: .*1 to 3"),
        ("g.col", "p edge 3 1\ne 1", "line 2: the second value is empty"),
    ],
)
def test_a_header_that_disagrees_or_a_loop_is_named_with_its_line(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}, {message}"):
        read_network(tmp_path / name)


@pytest.mark.parametrize(("name", "save"), [("g.npz", sparse.save_npz), ("g.mtx", mmwrite)])
def test_scipy_matrices(tmp_path, name, save):
    save(tmp_path / name, sparse.csr_array(([1, 1, 1, 0], ([0, 2, 3, 0], [1, 1, 3, 3])), (4, 4)))
    network = read_network(tmp_path / name)
    assert (network.num_links, network.conflicts.tolist()) == (4, PATH)
    assert "diagonal" in network.notes[0]
    save(tmp_path / name, sparse.csr_array(np.ones((2, 3))))
    with pytest.raises(InputError, match="2 by 3"):
        read_network(tmp_path / name)


def test_a_conflict_graph_reads_back_from_json(tmp_path):
    graph = Network.from_conflicts(list("wxyz"), PATH, weights=[1, 2, 3, 4], min_share=0.25)
    write_network(graph, tmp_path / "g.json")
    back = read_network(tmp_path / "g.json")
    assert (back.link_ids, back.conflicts.tolist()) == (tuple("wxyz"), PATH)
    assert (back.weights.tolist(), back.min_share.tolist()) == ([1, 2, 3, 4], [0.25] * 4)
