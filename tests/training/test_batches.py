import numpy as np
import pytest

import wavefair as wf
from wavefair.links.radio.neighbours import NeighbourSum
from wavefair.models import sagnn
from wavefair.models.evaluation import run_gnn
from wavefair.models.store import load_model

pytest.importorskip("torch")

from wavefair.training import batches


def test_a_batch_gives_each_job_its_own_answer_however_long_it_runs():
    weights = load_model(None, "sagnn").weights

    def job(size):
        shift = NeighbourSum(
            wf.build_interference(wf.generate_network("tree", links=size)), before=0.5, after=0.5
        )
        inputs = np.random.default_rng(size).random((size // 10, size), dtype=np.float32)
        return np.array([run_gnn(sagnn.forward, weights, shift, row) for row in inputs])

    sizes = (30, 10, 50)
    batched = batches.run_batched([lambda size=size: job(size) for size in sizes], "cpu")
    for size, answer in zip(sizes, batched, strict=True):
        assert answer == pytest.approx(job(size), abs=1e-3)


def test_a_failing_batch_releases_its_jobs():
    def broken(weights, features):
        raise MemoryError

    with pytest.raises(MemoryError):
        batches.run_batched([lambda: run_gnn(broken, {}, np.ones(1))] * 2, "cpu")


CELLS = {"family": "cells", "aps": 3, "users": [6, 9], "slots": 40, "count": 2}


@pytest.mark.parametrize(
    ("networks", "policy", "figure"),
    [
        ({"links": [100, 200], "count": 2}, "sagnn", "throughput"),
        ({"links": [100, 200], "count": 2}, "learned", "throughput"),
        (CELLS, "resilient-gnn", "mean_rate"),
    ],
)
def test_a_comparison_on_a_device_agrees_with_numpy(networks, policy, figure, monkeypatch):
    sizes, run = [], batches._Batcher._run
    monkeypatch.setattr(
        batches._Batcher, "_run", lambda self, batch: sizes.append(len(batch)) or run(self, batch)
    )
    options = {"min_share": 0.1} if figure == "throughput" else {}
    plain, batched = (wf.compare(networks, [policy], device=d, **options) for d in (None, "cpu"))
    assert max(sizes) > 1
    assert [row[figure] for row in batched.rows] == pytest.approx(
        [row[figure] for row in plain.rows], rel=0.03
    )
