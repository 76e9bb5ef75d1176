"""Files that earlier releases wrote."""

import json
import shutil
from pathlib import Path

import pytest

import wavefair as wf


@pytest.fixture
def stored(data, wavefair):
    for path in (data / "stored-v1").rglob("*.*"):
        if path.is_file():
            shutil.copyfile(path, path.name)
    return wavefair


@pytest.mark.parametrize("name", ["schedule.csv", "frame.json", "cells.json"])
def test_schedules_still_pass_their_check(stored, name):
    channels = 1 if name.endswith(".csv") else 2
    done = stored("check", "network.json", name, "--min-share", 0.05, "--channels", channels)
    assert done.returncode == 0 and done.stdout.startswith("ok")


@pytest.mark.parametrize(
    ("name", "policy"),
    [
        ("sagnn", "sagnn"),
        ("learned-links", "learned"),
        ("resilient-gnn", "resilient-gnn"),
        ("learned-cells", "learned"),
        ("learned-cells", "resilient-sagnn"),
    ],
)
def test_models_still_run(stored, name, policy):
    options = {"policy": policy, "model": f"{name}.safetensors"}
    if name in ("sagnn", "learned-links"):
        assert len(wf.schedule(wf.read_network("network.json"), **options).transmissions) > 0
    else:
        assert wf.allocate(wf.read_channels("channels.npz"), **options).mean_rate > 0


ROUGH = "--csi-noise-db 1 --rate-table 5g-nr"


@pytest.mark.parametrize(
    "command",
    [
        "check sectors.csv sectors-frame.csv --routes sectors-routes.csv --gateway gw "
        "--demand 0.1 --downlink 0.2",
        "plan tree.csv --gateway gw --demand 0.01 --channels 2 --start tree-cells.json "
        "--tsch again.json",
        "check tree.csv tree-run.json --min-share 0",
        "check subbands.npz subbands-allocation.csv --rate-table wifi-6",
        "check subbands.npz subbands-allocation.npz --rate-table 5g-nr",
        "schedule tree.csv --local-rounds 4 --model learned-local.safetensors",
        f"allocate subbands.npz {ROUGH} --model learned-reports.safetensors",
        "allocate subbands.npz --policy resilient-sagnn --model resilient-sagnn.safetensors",
        "allocate subbands.npz --policy resilient-gnn "
        "--model resilient-gnn-two-features.safetensors",
    ],
)
def test_what_the_second_release_stored_still_opens(stored, command):
    done = stored(*command.split())
    assert done.returncode == 0 and done.stdout.startswith(("ok", "met"))


def test_a_link_model_is_still_taken_in_local_mode(stored):
    done = stored(
        "schedule", "network.json", "--model", "learned-links.safetensors", "--local-rounds", 4
    )
    assert done.returncode == 0 and "train learned-local" in done.stderr


def test_the_default_cell_policy_says_that_it_leaves_out_a_model_of_powers(stored):
    command = "allocate", "channels.npz", "--model", "learned-cells.safetensors"
    done = stored(*command)
    assert done.returncode == 0 and "--policy resilient-sagnn" in done.stderr
    assert done.stdout == stored("allocate", "channels.npz").stdout
    pasted = stored(*command, "--policy", "resilient-sagnn")
    assert pasted.returncode == 0 and "Left out" not in pasted.stderr


@pytest.mark.parametrize("name", ["allocation.csv", "allocation.npz"])
def test_allocations_pass_their_check(stored, name):
    assert stored("check", "channels.npz", name).stdout.startswith("ok")


def test_a_sweep_resumes_from_its_journal(stored):
    before = Path("study.results.csv").read_text()
    run = stored("sweep", "study.toml", "--workers", 1, "--json")
    done = json.loads(run.stdout)
    assert f"Kept {done['cases']} cases that another release ran" in run.stderr
    assert done["resumed"] == done["cases"] > 0 and Path("study.results.csv").read_text() == before


def test_a_killed_training_run_resumes(stored):
    pytest.importorskip("torch")
    sizes = "--epochs 40 --width 8 --graphs 2 --validation-graphs 1 --replay-graphs 1"
    done = stored("train", "sagnn", *sizes.split(), "--out", "killed.safetensors")
    assert done.returncode == 0 and "epoch 40/40" in done.stderr and "epoch 1/" not in done.stderr
