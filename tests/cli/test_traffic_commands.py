import csv
import json
from pathlib import Path

import pytest

FILES = {
    "lossy.csv": "source,target,pdr\nsensor,gw,0.02\nsensor,relay,1\nrelay,gw,1\n",
    "island.csv": "source,target\ngw,a\na,b\nx,y\n",
    "fork.csv": "source,target\ngw,r\nr,a\na,b\nb,c\nc,d\ngw,h\nh,l1\nh,l2\n",
    "chain.csv": "source,target\ngw,a\na,b\n",
    "flows.csv": "Source;Target;Demand;Deadline\nb;gw;0,1;20\n*;a;0,1;\n",
    "arrivals.csv": "slot,flow,packets\n0,0,2\n3,1,1\n",
}


@pytest.fixture
def run(wavefair):
    for name, text in FILES.items():
        Path(name).write_text(text)
    return lambda command: wavefair(*command.split())


def senders(name):
    return {(row["source"], row["target"]) for row in csv.DictReader(Path(name).open())}


def test_a_route_avoids_a_link_that_seldom_delivers(run):
    assert run(
        "plan lossy.csv --gateway gw --demand 0.1 --out f.csv --routes r.csv"
    ).stdout.startswith("met: 100%")
    assert senders("f.csv") == {("sensor", "relay"), ("relay", "gw")}
    assert "sensor,*,relay,1.0,0" in Path("r.csv").read_text()
    assert run("check lossy.csv f.csv --gateway gw --demand 0.1 --routes r.csv").returncode == 0
    Path("direct.csv").write_text("slot,source,target\n0,sensor,gw\n1,relay,gw\n")
    assert run("check lossy.csv direct.csv --gateway gw --demand 0.1").returncode == 1
    assert run("check lossy.csv direct.csv --gateway gw --demand 0.1 --weight none").returncode == 0


@pytest.mark.parametrize("verb", ["plan", "schedule"])
def test_stranded_nodes_are_named_and_never_met(run, verb):
    result = json.loads(
        run(f"{verb} island.csv --gateway gw --demand 0.1 --out f.csv --json").stdout
    )
    assert (result["status"], result["reason"], result["traffic"]["unreachable"]) == (
        "relaxed",
        "stranded",
        ["x", "y"],
    )
    assert senders("f.csv") == {("a", "gw"), ("b", "a")}
    assert run("check island.csv f.csv --gateway gw --demand 0.1").returncode == 1


def test_check_gives_tsch_cells_the_radios_tries_and_the_files_routes(run):
    Path("weak.csv").write_text("source,target,pdr\ngw,a,0.2\n")
    assert "out of reach" in run("plan weak.csv --gateway gw --demand 0.01 --tsch c.json").stdout
    assert run("check weak.csv c.json --gateway gw --demand 0.01").returncode == 1
    run("plan chain.csv --gateway gw --demand 0.01 --tsch c.json")
    assert run("check chain.csv c.json --gateway gw --demand 0.01").returncode == 0
    cells = json.loads(Path("c.json").read_text())
    cells["nodes"][2]["next_hops"] = []
    Path("c.json").write_text(json.dumps(cells))
    assert run("check chain.csv c.json --gateway gw --demand 0.01").returncode == 1


def test_plan_repairs_tsch_cells_and_lists_failures(run):
    run("plan fork.csv --gateway gw --demand 0.01 --slots 31 --tsch c.json")
    Path("fork.csv").write_text(FILES["fork.csv"].replace("h,l2", "l1,l2"))
    command = "plan fork.csv --gateway gw --demand 0.01 --start c.json --tsch d.json --failures"
    result = json.loads(run(f"{command} --json").stdout)
    assert (result["status"], result["changed_nodes"]) == ("met", ["h", "l1", "l2"])
    assert len(result["traffic"]["failures"]) == 9


def test_the_limit_named_is_the_traffics(run):
    [limit] = json.loads(run("plan fork.csv --gateway gw --demand 0.05 --json").stdout)[
        "limited_by"
    ]
    assert limit["nodes"] == ["r"] and limit["load"] == pytest.approx(0.45)


def test_downlink_cells_point_away_from_the_gateway(run):
    assert run("plan chain.csv --gateway gw --downlink 0.2 --out f.csv").stdout.startswith("met")
    assert senders("f.csv") == {("gw", "a"), ("a", "b")}
    assert run("check chain.csv f.csv --gateway gw --demand 0.01").returncode == 1


def test_given_arrivals_move_as_by_hand(run):
    done = run(
        "schedule chain.csv --gateway gw --flows flows.csv --arrivals arrivals.csv "
        "--packets p.csv --slot-ms 10 --json"
    )
    traffic = json.loads(done.stdout)["traffic"]
    assert (traffic["arrived"], traffic["delivered"], traffic["flows"][0]["deadline"]) == (3, 3, 20)
    assert traffic["mean_delay_ms"] == pytest.approx(10 * traffic["mean_delay"])
    assert Path("p.csv").read_text().splitlines()[:2] == [
        "slot,source,target,flow,packets",
        "0,b,a,0,1",
    ]
    assert senders("p.csv") == {("b", "a"), ("a", "gw"), ("gw", "a")}


def test_a_late_flow_is_never_met(run):
    result = json.loads(run("plan fork.csv --gateway gw --demand 0.01 --deadline 4 --json").stdout)
    assert result["status"] != "met" and result["reason"] == "deadline"
    assert [each["source"] for each in result["traffic"]["flows"] if each["ruled_out"]] == ["d"]


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        (
            "--flows",
            "source,target,demand\na,gw,1\na,zz,1\n",
            "row 3: the network has no node 'zz'",
        ),
        ("--flows", "source,target,demand\na,a,1\n", "row 2: target is 'a'; a flow cannot end"),
        ("--flows", "source,target,demand\na,gw,-1\n", "row 2: demand is '-1'"),
        ("--flows", "source,target,demand\na,gw,1e400\n", "row 2: demand"),
        ("--flows", "source,target,demand\na,gw,1e12\n", "row 2: demand"),
        ("--flows", "source,target,demand\ngw,*,1\n", "row 2: "),
        ("--flows", "source,target,demand,deadline\na,gw,1,2.5\n", "row 2: deadline is '2.5'"),
        ("--slot-ms 10 --flows", "source,target,demand,deadline_ms\na,gw,1,5\n", "from 1 to"),
        ("--flows", "source,target,demand,reliability\na,gw,1,99\n", "row 2: reliability is '99'"),
        ("--demands", "name,demand\ngw,0\nChruch,1\n", "row 3: the network has no node 'Chruch'"),
        ("--demand 0.1 --arrivals", "slot,flow,packets\n0,2,1\n", "row 2: flow is '2'"),
    ],
)
def test_bad_traffic_names_its_file_and_row(run, option, text, message):
    Path("bad.csv").write_text(text)
    done = run(f"plan chain.csv --gateway gw {option} bad.csv")
    assert done.returncode == 2 and "bad.csv, " in done.stderr and message in done.stderr


def test_studies_take_traffic_and_rate_traces(run):
    Path("rates.csv").write_text("slot,source,target,rate\n0,a,b,0\n99,a,b,1\n")
    means = json.loads(
        run("compare chain.csv --gateway gw --flows flows.csv --rates rates.csv --json").stdout
    )["means"]
    assert [row["policy"] for row in means] == [
        "learned",
        "backpressure",
        "backpressure-shared",
        "longest-queue",
    ]
    assert all(row["delivered_percent"] > 80 and row["mean_delay"] < 4 for row in means)
    Path("study.toml").write_text(
        'policy = ["learned", "plan"]\ngateway = ["gw"]\nflows = "flows.csv"\n'
        '[[networks]]\nfiles = "chain.csv"\n'
    )
    assert json.loads(run("sweep study.toml --workers 1 --json").stdout)["failed"] == 0
    assert json.loads(run("sweep study.toml --workers 1 --json").stdout)["resumed"] == 2
    Path("flows.csv").write_text("source,target,demand\nb,gw,0.2\n")
    assert json.loads(run("sweep study.toml --workers 1 --json").stdout)["resumed"] == 0


def test_the_report_answers_the_clients_questions_first(run):
    run("plan island.csv --gateway gw --demand 0.1 --deadline 9 --slot-ms 10 --report r.html")
    page = Path("r.html").read_text()
    parts = [
        "2 of 4",
        "Where the limit is",
        "Nodes without a route: 2",
        "Gateways and routes",
        "Delays",
    ]
    assert sorted(parts, key=page.index) == parts and " ms)" in page
