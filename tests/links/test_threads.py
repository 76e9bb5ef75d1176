"""Large networks on several threads, and long steps that Ctrl-C must end."""

import signal
import subprocess
import sys
from functools import partial

import numba
import numpy as np
import pytest

import wavefair as wf
from wavefair.core import ledger, threads
from wavefair.links.solvers import regions
from wavefair.models import arrays


@pytest.fixture
def small_parts(monkeypatch):
    for module in ledger, regions, arrays:
        monkeypatch.setattr(module, "spans", partial(threads.spans, size=7000))


@pytest.mark.parametrize("radio", [{}, {"interference": "two-hop"}, {"channels": 2}])
@pytest.mark.kernels
def test_any_number_of_threads_gives_one_schedule(small_parts, monkeypatch, radio):
    network = wf.generate_network("grid", links=20_000)
    assert len(regions.regions(wf.build_interference(network, **radio).contention)[0]) > 1
    results = []
    for count in 1, 2, 5:
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", count)
        results.append(wf.schedule(network, min_share=0.03, slots=40, **radio))
    assert all(list(each.transmissions) == list(results[0].transmissions) for each in results)
    assert (results[0].status, results[0].collisions) == ("met", 0)


def test_regions_cost_little_throughput(request):
    network = wf.generate_network(links=20_000)
    whole = wf.schedule(network, min_share=0.05, slots=40).throughput
    request.getfixturevalue("small_parts")
    assert wf.schedule(network, min_share=0.05, slots=40).throughput > 0.995 * whole


def test_no_two_regions_come_near_each_other(small_parts):
    interference = wf.build_interference(wf.generate_network("geometric", links=20_000))
    conflicts, (inner, seam) = (
        interference.conflict_graph(),
        regions.regions(interference.contention),
    )
    assert np.array_equal(np.sort(np.concatenate([*inner, seam])), np.arange(conflicts.shape[0]))
    reached = np.zeros((conflicts.shape[0], len(inner)))
    for number, links in enumerate(inner):
        reached[links, number] = 1
    for _ in range(2):
        reached += conflicts @ reached
    assert (reached > 0).sum(axis=1).max() == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_ends_an_exact_solver_and_leaves_no_file(tmp_path, name):
    wf.write_network(wf.generate_network("erdos-renyi", links=1000), tmp_path / "mesh.csv")
    words = "schedule mesh.csv --policy max-weight --interference two-hop --out sent.csv"
    start = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [
        sys.executable,
        "-c",
        f"{start}\nfrom wavefair.cli.app import main; main()",
        *words.split(),
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as running:
        next(line for line in running.stderr if "slots done" in line)
        running.send_signal(signal.Signals[name])
        assert running.wait(60) == 130
    assert [each.name for each in tmp_path.iterdir()] == ["mesh.csv"]
