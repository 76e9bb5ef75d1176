import csv
import json
from pathlib import Path

import numpy as np
import pytest

from wavefair.cells.model.channels import Channels
from wavefair.cells.verbs.allocate import allocate
from wavefair.core.multipliers import PAPER_RULE
from wavefair.experiments.reproduce import cells, links
from wavefair.experiments.reproduce.folder import Folder
from wavefair.links.model.generator import generate_network
from wavefair.links.online.policies.max_weight import MaxWeight
from wavefair.links.verbs.plan import plan
from wavefair.links.verbs.schedule import schedule

SMALL = "--networks", 1, "--training-networks", 1, "--validation-networks", 1, "--json"


def rows_of(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


def test_a_star_reaches_one_more_link_each_slot():
    frame = plan(generate_network("star", links=4), min_share=0.25, slots=4)
    assert links.percent_reached(frame, 6).tolist() == [25, 50, 75, 100, 100, 100]


def test_conditions_are_the_own_ap_and_the_sum_of_the_others():
    channels = Channels(np.array([[1000.0, 1, 100], [4, 100, 0.5], [6, 9, 0.5]]), 1, 1)
    users = cells.user_conditions(allocate(channels, policy="full-reuse"))
    found = [[user[name] for name in ("snr_db", "inr_db", "users_at_its_ap")] for user in users]
    assert np.array(found) == pytest.approx(np.array([[30, 10, 2], [20, 10, 1], [20, 0, 2]]))


def test_the_link_paper_from_one_training_run(wavefair):
    pytest.importorskip("torch")
    done = json.loads(wavefair("reproduce", "links", *SMALL, "--epochs", 2, "--width", 8).stdout)
    names = {
        "tables.txt",
        "tables.csv",
        "cases.csv",
        "figure-1a.png",
        "figure-1b.png",
        "figure-2.png",
    }
    assert {Path(file).name for file in done["files"] if Path(file).stat().st_size} == names
    rows = {(row["min_share"], row["policy"]): row for row in done["means"]}
    assert len(rows) == 3 * 6
    exact = schedule(generate_network(), min_share=0.125, policy=MaxWeight(rule=PAPER_RULE))
    assert rows[0.125, "mwis"]["throughput"] == exact.throughput


def test_three_runs_give_each_share_a_model_and_are_not_trained_twice(tmp_path):
    pytest.importorskip("torch")
    told = []
    small = {
        "runs": 3,
        "epochs": 1,
        "graphs": 1,
        "validation_graphs": 1,
        "width": 4,
        "replay_graphs": 0,
    }
    models, curves = links.train_sagnns(Folder(tmp_path), **small)
    assert [each[0].recipe["min_share"] for each in models.values()] == list(links.SHARES)
    assert curves[0.15][0].tolist() == [models[0.15][0].recipe["figures"]["short_percent"]]
    assert links.train_sagnns(Folder(tmp_path, told.append), **small)[1] == curves
    assert [line.endswith("trained before") for line in told] == [True] * 3


def test_the_slides_five_studies(wavefair, monkeypatch):
    pytest.importorskip("torch")
    for name, sizes in {"PAIRS": (3,), "APS": (2, 4, 8), "TRANSFER_APS": (3,), "USERS": 12}.items():
        monkeypatch.setattr(cells, name, sizes)
    done = json.loads(wavefair("reproduce", "cells", *SMALL, "--epochs", 1, "--min-rate", 2).stdout)
    assert {Path(file).name for file in done["files"] if "untrained" not in file} == {
        f"{study}.{kind}" for study in cells.STUDIES for kind in ("csv", "png")
    }
    assert {row["network_users"] for row in rows_of("cell-slides/power-control.csv")} == {"3"}
    assert sum("trained at" in row["policy"] for row in rows_of("cell-slides/transfer.csv")) == 3
    users = [row for row in rows_of("cell-slides/slack-load.csv") if row["policy"] == "learned"]
    slack = {aps: sum(float(row["slack"]) for row in users if row["aps"] == aps) for aps in "28"}
    assert slack["2"] > slack["8"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("cells --shipped --study grow", "Did you mean 'growth'"),
        ("cells --shipped --model x", "not both"),
        ("links --model lost.safetensors", "no such model file"),
        ("links --networks 0", "networks is 0"),
    ],
)
def test_bad_input_exits_with_one_message(wavefair, arguments, words):
    done = wavefair("reproduce", *arguments.split())
    assert (done.returncode, words in done.stderr) == (2, True)
