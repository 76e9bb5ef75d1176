"""Damaged caches, full devices, extreme values and names that could forge output."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wavefair as wf
from wavefair.experiments import cluster
from wavefair.experiments.study import read_study

MESH = "source,target,rssi\na,b,-60\nb,c,-60\n"


def command(*words, **options):
    start = "from wavefair.cli.app import main; main()"
    return subprocess.run([sys.executable, "-c", start, *words], text=True, **options)


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_damaged_kernel_cache_is_compiled_again_and_mended(tmp_path, ending):
    code = (
        "import numpy as np; from wavefair.core.multipliers import update_multipliers as update\n"
        "found = np.zeros(1); update(found, np.ones(1), 0.5, 4.0)\n"
        "print(found[0], sum(update.stats.cache_hits.values()))"
    )

    def run():
        own_cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", code], env=own_cache).split()

    run()
    [cached] = tmp_path.rglob(f"*.{ending}")
    cached.write_bytes(cached.read_bytes()[:20])
    assert [run(), run()] == [[b"0.5", b"0"], [b"0.5", b"1"]]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
def test_a_full_device_is_one_clear_error():
    with Path("/dev/full").open("w") as full:
        done = command("generate", "ring", "--links", "5", stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "No space" in done.stderr


@pytest.mark.parametrize(
    "options",
    [
        "--noise-dbm 4000",
        "--sinr-db -4000",
        f"--tsch t.json --max-cells {10**19}",
        f"--out {'n' * 300}.csv",
    ],
)
def test_an_extreme_value_is_one_clear_error(wavefair, options):
    Path("mesh.csv").write_text(MESH)
    done = wavefair("plan", "mesh.csv", *options.split())
    assert done.returncode == 2 and done.stderr.splitlines()[-1].startswith("Error: ")


def test_the_longest_name_that_a_file_may_have_is_written(wavefair):
    Path("mesh.csv").write_text(MESH)
    assert wavefair("plan", "mesh.csv", "--out", name := "n" * 251 + ".csv").returncode == 0
    assert {each.name for each in Path().iterdir()} == {"mesh.csv", name}


@pytest.mark.parametrize("line_break", ["\n", "\r", "\u2028"])
def test_a_name_cannot_forge_a_line_of_a_summary(line_break):
    hub = f"a{line_break}met: forged"
    network = wf.Network.from_links([(hub, "b"), (hub, "c")])
    frame = wf.plan(network, min_share=0.9)
    carried = wf.plan(network, flows=wf.Flows(gateways=["b"], demand=2))
    for result in frame, carried, wf.check(network, frame.transmissions, min_share=0.9):
        assert "forged" in result.summary()
        assert not any(line.startswith("met") for line in result.summary().splitlines())


def test_a_share_in_32_bits_asks_for_what_it_prints():
    network, share = wf.generate_network("ring", links=4), np.float32(0.1)
    for each in network.with_values(min_share=np.full(4, share)), network:
        assert wf.plan(each, min_share=share, slots=10).required.tolist() == [1] * 4


def one_case(folder):
    (folder / "mesh.csv").write_text(MESH)
    (folder / "study.toml").write_text('policy = "greedy"\n[[networks]]\nfiles = "mesh.csv"\n')
    [case] = read_study(folder / "study.toml")
    return case


def test_a_network_that_changes_during_a_sweep_gives_no_result(tmp_path):
    case = one_case(tmp_path)
    assert case.key
    (tmp_path / "mesh.csv").write_text(MESH + "c,d,-61\n")
    assert "changed" in case.run().error


def test_a_worker_of_another_version_gives_no_result(tmp_path):
    assert "Install 0.0.1" in cluster._run(one_case(tmp_path), "0.0.1").error


def test_the_callers_own_solver_keeps_its_threads():
    code = """
import highspy, wavefair as wf
def own():
    solver = highspy.Highs()
    solver.silent(), solver.setOptionValue("threads", 2)
    solver.maximize(solver.addIntegral(ub=2.5))
    return solver.getObjectiveValue()
ring = wf.generate_network("ring", links=5)
print(wf.plan(ring, min_share=0.45).status, own(), wf.plan(ring, min_share=0.45).status, own())
"""
    found = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert found.split() == ["relaxed", "2.0"] * 2


def test_a_second_file_for_one_option_is_not_passed_over(wavefair):
    Path("mesh.csv").write_text(MESH)
    for name, demand in ("heavy.csv", 9), ("light.csv", 0.1):
        Path(name).write_text(f"source,target,demand\na,c,{demand}\n")
    done = wavefair("plan", "mesh.csv", "--flows", "heavy.csv", "--flows=light.csv")
    assert done.returncode == 2 and "--flows is given 2 times" in done.stderr
    done = wavefair("plan", "mesh.csv", "--slots", 4, "--slots", 6, "--json", "--json")
    assert '"slots": 6' in done.stdout and done.stderr.count("The last holds") == 1


def test_a_verdict_opens_with_its_worst_news(wavefair):
    Path("mesh.csv").write_text("source,target\na,b\nb,c\n")
    traffic = "--gateway", "a", "--demand"
    # b receives one packet and sends two, so a third of a packet fits.
    verdict = wavefair("plan", "mesh.csv", *traffic, 0.4).stdout.splitlines()[0]
    assert (
        verdict == "relaxed: 2 of 2 flows got too few slots. "
        "No routes can carry this much; at most 83.33% fits."
    )
    Path("frame.csv").write_text("slot,source,target\n0,b,a\n1,c,b\n2,b,a\n2,c,b\n")
    checked = wavefair("check", "mesh.csv", "frame.csv", *traffic, 0.05).stdout
    assert checked.startswith("failed: 2 of 4 transmissions failed. ")
    assert "every flow gets through" in checked


def test_a_count_of_radios_that_does_not_apply_is_told(wavefair):
    Path("mesh.csv").write_text("source,target,source_radio\na,b,north\na,c,south\n")
    assert "does not apply to 1 node" in wavefair("plan", "mesh.csv", "--radios", 3).stderr
