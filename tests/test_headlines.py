"""The README's claims, on generated networks. The margins leave room for the small samples."""

import numpy as np
import pytest
from packet_cases import fresh_network, study_case, study_figures

import wavefair as wf

CELLS = {"family": "cells", "count": 6, "first_seed": 900}


def means(networks, policies, **options):
    found = wf.compare(networks, policies, **options)
    assert not found.failed
    return found.means


@pytest.fixture(scope="module")
def meshes():
    return [wf.generate_network(seed=seed) for seed in (900, 901)]


@pytest.fixture(scope="module")
def bound(meshes):
    return np.mean([wf.plan(each, min_share=0.1, slots=20).upper_bound for each in meshes])


def test_links_come_near_the_bound_and_beat_the_papers_method(meshes, bound):
    ours, paper, exact = means(meshes, ["learned", "sagnn", "max-weight"], min_share=0.1)
    assert ours["throughput"] > 0.995 * max(bound, exact["throughput"])
    assert ours["throughput"] > 1.15 * paper["throughput"]
    assert (ours["links_short"], ours["collisions"]) == (0, 0) and ours["longest_wait"] <= 20


def test_seven_rounds_of_messages_come_near_a_coordinator(meshes, bound):
    (local,) = means(meshes, ["learned"], min_share=0.1, local_rounds=7)
    assert local["throughput"] > 0.96 * bound
    assert (local["links_short"], local["collisions"]) == (0, 0)


def test_streams_wait_less_than_under_backpressure():
    cases = [study_case(fresh_network(seed, nodes=40), seed) for seed in range(900, 904)]

    def delay(policy):
        runs = [(wf.schedule(n, policy=policy, **options), bursts) for n, options, bursts in cases]
        return np.mean([study_figures(run.carried.delivery, bursts)[0] for run, bursts in runs])

    assert delay("learned") < 0.75 * min(delay("backpressure"), delay("backpressure-shared"))


def test_cells_beat_the_papers_method_and_wmmse():
    options = {"min_rate": 0.6, "slack_cost": 30, "warmup": 100}
    ours, paper, wmmse = means(CELLS, ["learned", "resilient-gnn", "wmmse"], **options)
    assert ours["mean_rate"] > 1.15 * max(paper["mean_rate"], wmmse["mean_rate"])
    assert ours["pooled_p5_rate"] > 2 * max(paper["pooled_p5_rate"], wmmse["pooled_p5_rate"])


def test_cells_keep_their_lead_on_late_and_noisy_reports():
    reports = {"csi_delay": 4, "csi_period": 5, "csi_noise_db": 1}
    ours, wmmse = means(CELLS, ["learned", "wmmse"], warmup=100, rate_table="5g-nr", **reports)
    assert ours["mean_rate"] > 1.3 * wmmse["mean_rate"]
    assert ours["pooled_p5_rate"] > 1.3 * wmmse["pooled_p5_rate"]
