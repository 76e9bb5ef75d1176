import csv
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from wavefair.core.errors import InputError
from wavefair.experiments import cluster
from wavefair.experiments.study import read_study
from wavefair.experiments.sweep import sweep
from wavefair.links.model.generator import generate_network
from wavefair.links.verbs.schedule import schedule

RINGS = '\n[[networks]]\nfamily = "ring"\nlinks = 6\n'
LOGGED = f'policy = "study_policies:Logged"\nslots = 6\nseed = {list(range(10))}{RINGS}'
MIXED = """
policy = ["greedy", "p-persistent"]
min_share = [0.05, 0.1]
seed = [0, 1]
slots = 40
[[networks]]
family = ["tree", "geometric"]
links = 8
count = 2
[[networks]]
files = "*.csv"
where = { kind = "radio" }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
    monkeypatch.setenv("CUES", str(tmp_path))
    Path("=mesh.csv").write_text("source,target,kind\na,b,radio\nb,c,radio\nc,d,wire\n")


def study(text):
    Path("study.toml").write_text(text, "utf-8")
    return "study.toml"


def table():
    with Path("study.results.csv").open() as file:
        return list(csv.DictReader(file))


@contextmanager
def running(*arguments, **options):
    with subprocess.Popen([sys.executable, "-m", *arguments], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def waiting_worker():
    wait_for(Path("waiting").exists)
    return int(Path("waiting").read_text())


def starts():
    return len(Path("started").read_text().split())


def test_the_table_holds_each_case_once_whatever_the_number_of_workers(wavefair):
    done = wavefair("sweep", study(MIXED), "--workers", 2, "--json")
    counts = {"cases": 40, "resumed": 0, "failed": 0}
    assert json.loads(done.stdout) == {"table": "study.results.csv", **counts}
    assert "40 of 40 cases done" in done.stderr
    sweep("study.toml", out="alone.csv", workers=1)
    assert Path("alone.csv").read_bytes() == Path("study.results.csv").read_bytes()

    rows = table()
    assert (rows[-1]["network"], rows[-1]["links"]) == ("'=mesh.csv", "2")
    assert "Dropped 1 link record without kind=radio" in rows[-1]["notes"]
    for row in rows[:32]:
        network = generate_network(row["network"], links=8, seed=int(row["network_seed"]))
        run = {"min_share": float(row["min_share"]), "seed": int(row["seed"])}
        assert (
            float(row["throughput"])
            == schedule(network, slots=40, policy=row["policy"], **run).throughput
        )


def test_only_new_or_changed_cases_run_again():
    text = 'policy = "greedy"\nseed = {}\n[[networks]]\nfiles = "*.csv"' + RINGS
    sweep(study(text.format([0])), workers=1)
    with Path("study.results.csv.journal").open("a") as journal:
        journal.write('\n{"key": "cut short by a ki')
    Path("=mesh.csv").write_text("source,target\na,b\n")
    again = sweep(study(text.format([0, 1, 1])), workers=1)
    assert (again.resumed, [row["links"] for row in again.rows]) == (1, [1, 1, 6, 6])
    timed = sweep("study.toml", times=True)
    assert timed.resumed == 4
    assert timed.rows[0]["time_per_slot_s"] > 0


def test_failing_cases_are_recorded_and_the_rest_go_on(wavefair):
    policies = [f"study_policies:{name}" for name in ("Raises", "Dies", "Turns")]
    text = f"policy = {policies}\nmin_share = 0.1\ninterference = ['two-hop', 'measured']{RINGS}"
    done = wavefair("sweep", study(text), "--workers", 1)
    assert (done.returncode, "5 failed" in done.stdout) == (0, True)
    raised, died, fine, *refused = table()
    assert (raised["status"], raised["error"]) == ("failed", "ZeroDivisionError: =no luck")
    assert "worker died 3 times" in died["error"]
    assert (fine["status"], fine["error"]) == ("met", "")
    assert all("signal" in row["error"] for row in refused)


def test_killing_a_worker_loses_no_case_and_repeats_only_its_own():
    with running("wavefair", "sweep", study(LOGGED), "--workers", "1") as process:
        os.kill(waiting_worker(), signal.SIGKILL)
        assert process.wait(120) == 0
    assert [(row["seed"], row["status"]) for row in table()] == [(str(n), "met") for n in range(10)]
    assert starts() == 11


def test_a_killed_sweep_resumes_and_leaves_no_worker_behind():
    command = "wavefair", "sweep", study(LOGGED), "--workers", "1"
    with running(*command, stdout=subprocess.PIPE) as process:
        waiting_worker()
        process.kill()
        Path("waiting").unlink()
        process.communicate(timeout=60)  # returns once the worker has closed the pipe too
    assert sweep("study.toml", workers=1).resumed == 3
    assert [row["seed"] for row in table()] == list(map(str, range(10)))
    assert starts() == 11


def test_a_dask_cluster_gives_the_same_table_and_outlives_a_worker(tmp_path):
    distributed = pytest.importorskip("distributed")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    shared = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    shared += ("--scheduler-file", str(card := tmp_path / "scheduler.json"))
    worker = "distributed.cli.dask_worker", "--no-nanny", "--nthreads", "1", *shared
    with ExitStack() as stack:
        for command in (("distributed.cli.dask_scheduler", "--port", "0", *shared), worker, worker):
            stack.enter_context(running(*command, cwd=elsewhere))
        with distributed.Client(scheduler_file=str(card), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address

        sweep(study(MIXED), out="dask.json", cluster=address)
        sweep("study.toml", out="local.json", workers=1)
        assert Path("dask.json").read_bytes() == Path("local.json").read_bytes()

        with running("wavefair", "sweep", study(LOGGED), "--cluster", address) as process:
            os.kill(waiting_worker(), signal.SIGKILL)
            assert process.wait(120) == 0
    assert [(row["seed"], row["status"]) for row in table()] == [(str(n), "met") for n in range(10)]


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_S", 1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            sweep(study(RINGS), cluster=f"127.0.0.1:{silent.getsockname()[1]}")


def test_a_study_of_cells_needs_no_word_on_its_problem():
    text = 'policy = ["wmmse", "hindsight"]\nmin_rate = 0.2\nslots = 210\n'
    text += "[[networks]]\naps = [2, 3]\nusers = 5"
    rows = sweep(study(text), workers=1).rows
    assert [(row["aps"], row["policy"], row["error"]) for row in rows] == [
        (aps, policy, None) for aps in (2, 3) for policy in ("wmmse", "hindsight")
    ]


def test_a_study_saved_by_windows_is_the_same_study():
    keys = [case.key for case in read_study(study(MIXED))]
    for encoding in ("utf-8-sig", "utf-16"):
        Path("study.toml").write_text(MIXED, encoding, newline="\r\n")
        assert [case.key for case in read_study("study.toml")] == keys


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("min_shares = 0.1" + RINGS, "Unknown key 'min_shares'. Did you mean 'min_share'?"),
        ("[[network]]\nlinks = 5", "Did you mean 'networks'?"),
        (RINGS + "cuont = 3", "Unknown key 'cuont'. Did you mean 'count'?"),
        ('[[networks]]\nfile = "x.csv"', "Did you mean 'files'?"),
        ('[[networks]]\nfiles = "*.csv"\nwher = "a=b"', "Did you mean 'where'?"),
        (RINGS + "min_share = 0.1", "min_share is under [[networks]]. Move it above"),
        ('policy = "gredy"' + RINGS, "Did you mean 'greedy'?"),
        ('policy = "os:getcwd"' + RINGS, "is not a policy"),
        ('policy = "sagnn=none.safetensors"' + RINGS, "no such model file"),
        ('min_share = "10%"' + RINGS, "min_share is '10%'; give a number"),
        ('[[networks]]\nfiles = "*.csv"\nwhere = [3]', "where is 3; give text"),
        ('policy = "plan=x"' + RINGS, "plan takes no model"),
        ("min_share = [0.1, 7]" + RINGS, "min_share is 7"),
        ("channels = [1, 0]" + RINGS, "channels is 0"),
        ('interference = "twohop"' + RINGS, "Did you mean 'two-hop'?"),
        ("local_rounds = 4\nmessage_loss = [0.1, 10]" + RINGS, "message_loss is 10"),
        ('csi_delay = -1\n[[networks]]\nfamily = "cells"', "csi_delay is -1"),
        ("[[networks]]\nlinks = [10, 0]", "links is 0"),
        ('[[networks]]\nfiles = "*.csv"\nwhere = "active"', "is not a condition"),
        ("slots = true" + RINGS, "give a whole number"),
        ("seed = []" + RINGS, "seed is an empty list"),
        ("min_rate = 1" + RINGS, "min_rate to cells"),
        ('[[networks]]\nfiles = "lost/*.csv"', "no file matches 'lost/*.csv'"),
        ("min_share = 0.1", "needs a [[networks]] table"),
        ("policy = greedy", "line 1"),
        ("version = 2" + RINGS, "Upgrade"),
        (RINGS + "count = 1_000_000_000_000", "past the limit"),
    ],
)
def test_a_fault_in_the_study_is_named_before_anything_runs(wavefair, text, words):
    done = wavefair("sweep", study(text))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("Error: study.toml: ")
    assert words in done.stderr
    assert not list(Path().glob("*.results.*"))


def test_a_sweep_never_writes_over_its_networks_or_a_strange_journal():
    with pytest.raises(InputError, match="one of the study's networks"):
        sweep(study(MIXED), out="=mesh.csv")
    Path("notes.json.journal").write_text("Dear diary")
    with pytest.raises(InputError, match="not the journal of a sweep"):
        sweep("study.toml", out="notes.json")
