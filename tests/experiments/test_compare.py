import csv
import json
import statistics
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from wavefair.cells.model.generator import generate_channels
from wavefair.cells.verbs.allocate import allocate
from wavefair.core.errors import InputError
from wavefair.experiments.compare import compare
from wavefair.formats.channels.channels import write_channels
from wavefair.links.model.generator import generate_network
from wavefair.links.online.policies import POLICIES, QUEUE_POLICIES
from wavefair.links.verbs.schedule import schedule
from wavefair.models.store import load_model, save_model


class FirstLink:
    """Counts its slots, so it goes silent if two cases share it."""

    def __init__(self, slots):
        self.left = slots

    def decide(self, slot):
        self.left -= 1
        return (np.arange(len(slot.weights)) == 0) & (self.left >= 0)


def test_means_and_deviations_are_those_of_single_runs():
    networks = [generate_network("tree", links=20, seed=seed) for seed in range(3)]
    found = compare(networks, ["p-persistent", "greedy"], min_share=[0, 0.1], slots=30, seed=[4, 5])
    assert len(found.means) == 4
    for row in found.means:
        run = {"policy": row["policy"], "min_share": row["min_share"], "slots": 30}
        values = [
            schedule(each, seed=seed, **run).throughput for each in networks for seed in (4, 5)
        ]
        assert (row["cases"], row["throughput"]) == (6, pytest.approx(statistics.mean(values)))
        assert row["throughput_std"] == pytest.approx(statistics.stdev(values))


def test_by_default_every_policy_runs_and_none_passes_the_bound_of_plan():
    network = {"family": "geometric", "links": 40}
    rows = compare(network, min_share=0, slots=20).rows
    (frame,) = compare(network, "plan", min_share=0, slots=20, slack_cost=5).rows
    assert [(row["policy"], row["error"]) for row in rows] == [
        (name, None) for name in POLICIES if name not in QUEUE_POLICIES
    ]
    assert max(row["throughput"] for row in rows) <= frame["upper_bound"]


def test_each_case_gets_a_fresh_copy_of_a_policy_object():
    means = compare(
        {"family": "ring", "links": 5, "count": 3}, [FirstLink(10), FirstLink(5)], slots=10
    ).means
    assert [(row["policy"], row["throughput"]) for row in means] == [
        ("FirstLink", 1),
        ("FirstLink 2", 0.5),
    ]


def test_cells_pool_their_percentile_and_hindsight_leads():
    traces = [generate_channels(aps=3, users=9, slots=40, seed=seed) for seed in range(3)]
    run = {"min_rate": 0.6, "slack_cost": 30, "warmup": 10}
    plain, best = compare(traces, ["full-reuse", "hindsight"], **run).means
    rates = [allocate(each, policy="full-reuse", **run).rates for each in traces]
    assert plain["pooled_p5_rate"] == pytest.approx(np.percentile(rates, 5))
    assert best["objective"] > plain["objective"]


def test_a_policy_that_fails_is_counted_and_the_others_are_shown():
    found = compare({"family": "ring", "links": 8}, ["fplinq", "greedy"], local_rounds=2)
    assert [(row["cases"], row["failed"]) for row in found.means] == [(0, 1), (1, 0)]
    assert "failed" in found.summary()
    with pytest.raises(InputError, match="Did you mean 'min_share'"):
        compare(minshare=0.1)


def test_the_command_prints_a_table_json_or_csv(wavefair):
    Path("star.csv").write_text("source,target\nh,a\nh,b\nh,c\nh,d\n")
    Path("path.csv").write_text("source,target\na,b\nb,c\nc,d\nd,e\n")
    command = "compare", "star.csv", "path.csv", "--policy", "greedy,plan", "--min-share", 0.25
    lines = wavefair(*command).stdout.splitlines()
    assert [line.split()[:5] for line in lines[1:3]] == [
        [policy, "2", "37.50", "±", "17.68"] for policy in ("greedy", "plan")
    ]
    means = json.loads(wavefair(*command, "--json", "--out", "cases.csv").stdout)["means"]
    assert (means[1]["upper_bound"], means[0]["upper_bound"]) == (1.5, None)
    assert len(Path("cases.csv").read_text().splitlines()) == 5
    rows = csv.DictReader(wavefair(*command, "--csv", "--workers", 2).stdout.splitlines())
    assert [row["throughput"] for row in rows] == ["1.5", "1.5"]


def test_the_command_tells_cells_by_their_files_and_takes_a_model(wavefair):
    write_channels(generate_channels(aps=2, users=4, slots=10), "cell.npz")
    save_model(load_model(None, "resilient-gnn"), "mine.safetensors")
    policies = "--policy", "resilient-gnn", "--policy", "resilient-gnn=mine.safetensors"
    shipped, mine = json.loads(wavefair("compare", "cell.npz", *policies, "--json").stdout)["means"]
    assert (mine["policy"], mine["mean_rate"]) == (policies[-1], shipped["mean_rate"])
    assert (
        json.loads(wavefair("compare", "cell.npz", "--policy", "fplinq", "--json").stdout)[
            "problem"
        ]
        == "cells"
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("lost.csv", "lost.csv: No such file"),
        ("mesh.csv --out mesh.csv", "is also an input"),
        ("--out table.xlsx", ".csv or .json"),
        ("--min-share 0.1 --min-rate 1", "one problem at a time"),
        ("--policy greedy --min-share 2", "give a share from 0 to 1"),
        ("--policy greedy --min-share ten", "--min-share is 'ten'"),
        ("--policy greedy --weight rate", "for files"),
        ("--policy wmse --aps 3", "Did you mean 'wmmse'"),
        ("--json --csv", "not both"),
    ],
)
def test_bad_input_exits_with_one_message(wavefair, arguments, words):
    Path("mesh.csv").write_text("source,target\na,b\n")
    done = wavefair("compare", *arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_paired_differences_are_those_of_students_test():
    networks = [generate_network("geometric", links=30, seed=seed) for seed in range(5)]
    policies = ["p-persistent", "greedy"]
    found = compare(networks, policies, min_share=0.05, slots=20, seed=[0, 1])
    first, second = (
        [
            np.mean(
                [
                    schedule(each, policy=policy, min_share=0.05, slots=20, seed=seed).throughput
                    for seed in (0, 1)
                ]
            )
            for each in networks
        ]
        for policy in policies
    )
    (lead,) = [row for row in found.differences if row["figure"] == "throughput"]
    assert (lead["policy"], lead["baseline"], lead["pairs"]) == ("greedy", "p-persistent", 5)
    interval = stats.ttest_rel(second, first).confidence_interval(0.95)
    assert (lead["low"], lead["high"]) == pytest.approx(tuple(interval))
    assert "Less p-persistent on the same networks, with 95% intervals" in repr(found)


def test_one_pair_gives_no_interval():
    found = compare([generate_network(links=10)], ["greedy", "max-weight"], slots=20)
    assert {row["low"] for row in found.differences} == {None} and "Less" not in found.summary()


def test_a_comparison_has_tables():
    pytest.importorskip("pandas")
    networks = [generate_network(links=10, seed=seed) for seed in range(2)]
    found = compare(networks, ["greedy", "max-weight"], slots=20)
    assert found.to_frame()["policy"].tolist() == ["greedy", "max-weight"]
    assert len(found.to_frame("cases")) == 4 and "<table>" in found._repr_html_()
