import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from wavefair.core.errors import InputError

NAMES = ["=1+1", "<script>", "[red]", "$x$", "*/"]


@pytest.fixture
def path_csv(wavefair):
    Path("net.csv").write_text("source,target\na,b\nb,c\nc,d\nd,d\n")
    return "net.csv"


def test_without_a_file_an_example_is_scheduled(wavefair):
    done = wavefair("schedule", "--json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (0, "met")
    assert "generated example" in done.stderr


@pytest.mark.parametrize("out", ["s.csv", "s.json"])
@pytest.mark.parametrize("command", ["schedule", "plan"])
def test_check_agrees_with_what_was_written(wavefair, path_csv, command, out):
    options = ["--min-share", 0.25, "--interference", "two-hop", "--channels", 2, "--json"]
    made = wavefair(command, path_csv, "--slots", 8, "--out", out, *options)
    assert "Dropped 1 self-loop" in made.stderr
    checked = wavefair("check", path_csv, out, *options)
    assert (made.returncode, checked.returncode) == (0, 0)
    for key in ("links", "slots", "mean_active_links", "throughput", "links_short"):
        assert json.loads(made.stdout)[key] == json.loads(checked.stdout)[key]


def test_check_exits_with_1_and_names_each_fault(wavefair, path_csv):
    Path("s.csv").write_text("slot,source,target\n0,a,b\n0,c,b\n1,a,b\n")
    done = wavefair("check", path_csv, "s.csv")
    assert done.returncode == 1
    assert "a - b conflicts with b - c" in done.stdout and "short: c - d" in done.stdout


def test_odd_names_stay_text_in_the_terminal_and_pass_check(wavefair):
    Path("net.csv").write_text("source,target\n" + "".join(f"[red],{name}\n" for name in NAMES))
    done = wavefair("plan", "net.csv", "--min-share", 0.5, "--slots", 4, "--out", "s.csv")
    assert done.returncode == 0 and "[red]" in done.stdout
    assert wavefair("check", "net.csv", "s.csv").returncode == 0
    failed = wavefair("check", "net.csv", "s.csv", "--min-share", 0.5)
    assert all(name in failed.stdout for name in NAMES)


def test_a_rate_trace_steers_the_schedule_and_its_check(wavefair, path_csv):
    Path("r.csv").write_text("slot,source,target,rate\n0,b,c,10\n1,a,b,0\n1,b,c,0\n")
    options = ["--rates", "r.csv", "--min-share", 0, "--json"]
    made = json.loads(wavefair("schedule", path_csv, "--out", "s.csv", *options).stdout)
    assert Path("s.csv").read_text() == "slot,channel,source,target\n0,0,b,c\n1,0,c,d\n"
    checked = json.loads(wavefair("check", path_csv, "s.csv", *options).stdout)
    assert made["throughput"] == checked["throughput"] == 5.5


def test_nodes_at_one_position_work_under_range_interference(wavefair):
    Path("p.csv").write_text("id,x,y\na,0,0\nb,0,0\nc,10,0\nd,10,0\n")
    for range_m, active in [(10, 1), (9.9, 2)]:
        options = ["--radius-m", 1, "--interference", "range", "--interference-range-m", range_m]
        assert (
            json.loads(wavefair("plan", "p.csv", *options, "--json").stdout)["throughput"] == active
        )


@pytest.mark.parametrize(("command", "out"), [("schedule", "s.json"), ("plan", "s.csv")])
def test_traffic_sets_the_minimums_of_every_command(wavefair, path_csv, command, out):
    options = ["--gateway", "a", "--json", "--demand"]
    made = wavefair(command, path_csv, "--slots", 20, "--out", out, *options, 0.2)
    traffic = json.loads(made.stdout)["traffic"]
    assert [traffic["max_demand"], traffic["carried_demand"]] == pytest.approx([0.2, 0.2])
    assert wavefair("check", path_csv, out, *options, 0.2).returncode == 0
    assert wavefair("check", path_csv, out, *options, 0.21).returncode == 1


def test_check_turns_a_good_hand_written_frame_into_tsch_cells(wavefair, path_csv):
    Path("s.csv").write_text("slot,source,target\n1,a,b\n1,c,d\n2,b,c\n")
    assert wavefair("check", path_csv, "s.csv", "--tsch", "bad.c", "--min-share", 1).returncode == 1
    assert wavefair("check", path_csv, "s.csv", "--tsch", "cells.json").returncode == 0
    assert wavefair("check", path_csv, "cells.json").returncode == 0
    assert not Path("bad.c").exists()


@pytest.mark.parametrize("command", ["schedule", "plan"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--min-share", 5], "share from 0 to 1"),
        (["--min-share", "nan"], "share from 0 to 1"),
        (["--slots", 10**12], "10,000,000"),
        (["--channels", 0], "channels is 0"),
        (["--interference", "range"], "--interference-range-m"),
        (["--interference", "measured"], "signal strengths"),
        (["--where", "nonsense"], "not a condition"),
        (["--gateway", "a"], "--demand"),
        (["--max-cells", 9], "--tsch"),
        (["--tsch", "cells.c", "--max-cells", 2], "--max-cells 3"),
        (["--tsch", "cells.txt"], ".json or .c"),
        (["--report", "missing/page.html"], "Cannot write"),
        (["--report", "net.csv"], "also an input"),
    ],
)
def test_bad_input_gives_one_message_and_keeps_the_old_output(
    wavefair, path_csv, command, options, message
):
    Path("s.csv").write_text("old")
    done = wavefair(command, path_csv, "--out", "s.csv", *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count("Error:") == 1 and message in done.stderr
    assert Path("s.csv").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["net.csv", "s.csv"]


def test_no_output_is_replaced_when_the_last_one_fails(wavefair, path_csv, monkeypatch):
    def fail(result, path, slot_ms):
        raise InputError("The disk is full.")

    monkeypatch.setattr("wavefair.report.page.write_report", fail)
    Path("s.csv").write_text("old")
    assert wavefair("plan", path_csv, "--out", "s.csv", "--report", "r.html").returncode == 2
    assert Path("s.csv").read_text() == "old"


def test_the_commands_load_no_numpy_before_they_run():
    code = "import sys, wavefair.cli.app; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="names a pipe by its descriptor")
def test_check_reads_a_schedule_from_a_pipe(wavefair, path_csv, tmp_path):
    assert wavefair("plan", path_csv, "--min-share", 0.2, "--out", "s.csv").returncode == 0
    reading, writing = os.pipe()
    os.write(writing, (tmp_path / "s.csv").read_bytes())
    os.close(writing)
    piped = wavefair("check", path_csv, f"/dev/fd/{reading}", "--min-share", 0.2)
    os.close(reading)
    assert piped.returncode == 0
    assert piped.stdout == wavefair("check", path_csv, "s.csv", "--min-share", 0.2).stdout
