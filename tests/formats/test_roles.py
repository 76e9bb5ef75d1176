"""Columns are found by the words of their names, or by the user's choice."""

import json
import os
from pathlib import Path

import pytest

import wavefair as wf


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "t.csv").write_text(text, "utf-8")
        return tmp_path / "t.csv"

    return write


@pytest.mark.parametrize(
    "ends",
    [
        "Source Node,Target Node",
        "SRCMAC,DSTMAC",
        "fromNodeId,toNodeId",
        "a_node_name,z_node_name",
        "Site A,Site B",
        "node,neighbour",
        "Sender address,Receiver address",
    ],
)
def test_the_ends_are_found_by_their_words(table, ends):
    assert wf.read_network(table(f"tx_bytes,{ends}\n9,p,q\n")).link_ids == (("p", "q"),)


def test_a_plain_name_wins_and_the_other_is_named(table):
    network = wf.read_network(table("tx,rx,from_ip,to_ip,last rssi,avg rssi\n1,2,p,q,-9,-70\n"))
    assert network.link_ids == (("p", "q"),) and network.signals.rssi_dbm[0] == -70
    assert "`column='rssi=last rssi'`" in " ".join(network.notes)


@pytest.mark.parametrize(
    "text",
    [
        "Name,x_location,y_location\np,0,0\nq,0,500\n",
        "MAC address,Pos X [km],Pos Y [km]\np,0,0\nq,0,0.5\n",
        "sensor,xKm,yKm\np,0,0\nq,0,0.5\n",
        "id,x,y\n-,km,km\np,0,0\nq,0,0.5\n",
    ],
)
def test_positions_are_found_with_their_unit(table, text):
    network = wf.read_network(table(text), radius_m=501)
    assert network.nodes == ["p", "q"] and network.positions_m.tolist() == [[0, 0], [0, 500]]


def test_a_row_of_units_is_obeyed_and_a_row_of_data_is_never_taken_for_one(table):
    network = wf.read_network(table("source,target,weight,min_share\n,,Mbit/s,%\np,q,54,5\n"))
    assert network.min_share.tolist() == [0.05]
    assert wf.read_network(table("source,target\nm,s\ns,ft\n")).num_links == 2
    with pytest.raises(wf.InputError, match="row 2: weight 'fast'"):
        wf.read_network(table("source,target,weight\np,q,fast\n1,2,3\n"))


def test_ids_that_differ_by_an_invisible_mark_are_refused(table):
    with pytest.raises(wf.InputError, match="differ only"):
        wf.read_network(table("source,target\nmill,a\nmill\u200b,b\n"))


def test_a_refusal_shows_the_option_that_then_reads_every_file(wavefair):
    Path("mesh.csv").write_text("von,nach,Mbit\na,b,4\nb,c,2\n")
    Path("flows.csv").write_text("from,to,Pakete\na,c,0.5\n")
    refused = wavefair("plan", "mesh.csv")
    assert "--column source=NAME --column target=NAME" in refused.stderr
    options = "--column source=von --column target=nach --column weight=mbit --column demand=Pakete"
    options = [*options.split(), "--flows", "flows.csv"]
    assert wavefair("plan", "mesh.csv", *options, "--out", "f.csv").stdout.startswith("met")
    assert wavefair("check", "mesh.csv", "f.csv", *options).stdout.startswith("ok")
    compared = wavefair("compare", "mesh.csv", *options, "--policy", "learned", "--json")
    assert json.loads(compared.stdout)["cases"][0]["delivered_percent"] > 99


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("weight=Speeed", "no column is named 'Speeed'"),
        ("wieght=Speed", "Did you mean 'weight'"),
        ("weight", "ROLE=NAME"),
    ],
)
def test_a_mistyped_choice_is_refused_before_anything_is_written(wavefair, choice, cause):
    Path("mesh.csv").write_text("source,target,Speed\na,b,4\n")
    done = wavefair("schedule", "mesh.csv", "--column", choice, "--out", "s.csv")
    assert done.returncode == 2 and cause in done.stderr and not Path("s.csv").exists()


def test_an_unused_column_is_named_in_any_file(wavefair):
    Path("mesh.csv").write_text("source,target\na,b\n")
    Path("flows.csv").write_text("source,target,demand,Hard deadline\na,b,0.1,5\n")
    told = wavefair("plan", "mesh.csv", "--flows", "flows.csv").stderr
    assert "flows.csv: Left out 'Hard deadline'" in told and "--column 'deadline=Hard" in told


def test_a_column_can_be_ignored(table):
    path = table("source,target,rssi\np,q,31\n")
    with pytest.raises(wf.InputError, match="column='ignore=rssi'"):
        wf.read_network(path)
    assert wf.read_network(path, column="ignore=rssi").signals is None


@pytest.mark.parametrize(
    "others",
    ["utm_x,utm_y", "TIMESTAMP,PHONEID", "Sample index,Floor", "gps lat,distance (m)", "X,Y"],
)
def test_no_position_time_or_id_becomes_an_ap(table, others):
    path = table(f"user,{others},Madrid,Room 2\nu,45,61,80,95\nv,70,52,97,78\n")
    assert wf.read_channels(path, unit="path-loss-db").ap_names == ["Madrid", "Room 2"]


def test_a_column_of_gains_with_a_misleading_name_can_be_kept(table):
    path = table("user,room,hall\nu,60,70\nv,80,65\n")
    found = wf.read_channels(path, unit="path-loss-db", column="gain=room")
    assert found.ap_names == ["room", "hall"]


def test_a_column_of_labels_is_refused_and_no_marker_is_suggested(table):
    with pytest.raises(wf.InputError, match=r"group .*`column='ignore=group'`"):
        wf.read_channels(table("user,A,group\nu,80,1\nv,95,2\n"), unit="path-loss-db")
    with pytest.raises(wf.InputError) as refused:
        wf.read_channels(table("user,A,B\nu,-80,7\nv,5,-60\n"), unit="rx-dbm")
    assert "missing" not in str(refused.value)


@pytest.mark.parametrize(
    "header", ["UE ID,eNB,RSRP (dBm)", "Measured at,Base station,Avg RSSI [dBm]"]
)
def test_readings_are_found_by_words_or_by_choice(table, header):
    path = table(f"{header}\nu,A,-60\nu,B,-70\n")
    choice = {"user": "Measured at"} if "Measured" in header else ()
    found = wf.read_channels(path, column=choice, p_max_dbm=0)
    assert found.gain[0, :, 0] == pytest.approx([1e-6, 1e-7]) and found.ap_names == ["A", "B"]


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="needs pipes with names")
def test_check_takes_an_allocation_from_a_pipe(wavefair):
    wavefair("generate", "cells", "--aps", 2, "--users", 3, "--slots", 9, "--out", "c.npz")
    wavefair("allocate", "c.npz", "--out", "a.csv")
    end, start = os.pipe()
    os.write(start, Path("a.csv").read_bytes())
    os.close(start)
    assert wavefair("check", "c.npz", f"/dev/fd/{end}").stdout.startswith("ok")
    os.close(end)


def test_an_id_of_another_file_may_differ_in_how_it_was_typed(table, caplog):
    network = wf.Network.from_links([("Caf\xe9", "Old Mill"), ("Old Mill", "7")])
    path = table("slot,source,target\n-,,\n0,CAFE\u0301,old\xa0mill\n1,Old Mill,7.0\n")
    assert list(wf.read_schedule(path, network)) == [(0, 0, 0), (1, 1, 0)]
    assert "as 'Caf\\xe9'" in caplog.text
    with pytest.raises(wf.InputError, match="two nodes that read as 'MILL'"):
        twins = wf.Network.from_links([("Mill", "mill")])
        wf.read_schedule(table("slot,source,target\n0,MILL,mill\n"), twins)


def test_the_64th_ap_is_no_column_of_ids(table):
    names = ",".join(f"AP{number}" for number in range(60, 70))
    assert wf.read_channels(table(f"user,{names}\nu{',-60' * 10}\n"), unit="rx-dbm").num_aps == 10
