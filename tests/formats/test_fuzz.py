"""Whatever a file holds, a reader gives a result or an `InputError` that names it.

For a longer search: pytest tests/formats/test_fuzz.py --hypothesis-profile=long
"""

import io
import json
import zipfile
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import savemat

import wavefair as wf

pytestmark = pytest.mark.filterwarnings("error")

MESH = wf.Network.from_links([("a", "b"), ("b", "c")])
CELLS = wf.Channels(np.full((3, 2, 2), 1e-6), 0.01, 1e-12, user_names=["u", "v"])
FOR_MESH, FOR_CELLS = {"network": MESH}, {"channels": CELLS}
SURVEY = partial(wf.read_channels, unit="rx-dbm", axes="user,ap")


def saved(save, *arguments, **arrays):
    save(file := io.BytesIO(), *arguments, **arrays)
    return file.getvalue()


def workbook(sheet):
    def save(file):
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        relation = '<Relationships><Relationship Id="1" Type="{}" Target="{}"/></Relationships>'
        with zipfile.ZipFile(file, "w") as book:
            book.writestr(
                "_rels/.rels", relation.format(f"{kind}/officeDocument", "xl/workbook.xml")
            )
            book.writestr(
                "xl/_rels/workbook.xml.rels", relation.format(f"{kind}/worksheet", "s.xml")
            )
            sheets = (
                f'<workbook xmlns:r="{kind}"><sheets><sheet name="s" r:id="1"/></sheets></workbook>'
            )
            book.writestr("xl/workbook.xml", sheets)
            book.writestr("xl/s.xml", sheet)

    return saved(save)


def sheet(*rows):
    cell = '<c r="{}{}" t="str"><v>{}</v></c>'.format
    cells = ["".join(map(cell, "AB", [n] * 2, row)) for n, row in enumerate(rows, start=1)]
    return f"<worksheet><sheetData><row>{'</row><row>'.join(cells)}</row></sheetData></worksheet>"


OUR_NETWORK = {
    "format": "wavefair-network",
    "version": 1,
    "nodes": [{"id": "a", "x": 1, "y": 2, "radios": 2}, {"id": "b"}],
    "links": [{"id": "l", "source": "a", "target": "b", "deliveries": [[1], [0.5]]}],
    "signals": [{"sender": "a", "receiver": "b", "rssi_dbm": -60}],
}
CELL = {"slot_offset": 1, "channel_offset": 0}
TSCH = {
    "format": "wavefair-tsch",
    "version": 1,
    "slotframe_length": 3,
    "nodes": [
        {"id": "a", "cells": [CELL | {"option": "TX", "neighbour": "b"}]},
        {"id": "b", "cells": [CELL | {"option": "RX", "neighbour": "a"}]},
    ],
}
SAMPLES = {
    "links.csv": "src,dst,weight,rssi,pdr,type\n,,-,dBm,%,\na,b,1.5,-60,90,x\nb,c,2,-7,5,vpn\n",
    "radios.tsv": "from\tto\tsource_radio\tmin_share\na\tb\tn\t0,1\nb\tc\t\t5%\n",
    "sites.csv": (partial(wf.read_network, radius_m=900), "id,lat,lon,alt\na,1,1,0\nb,1.001,1,9\n"),
    "bare.txt": "a b 3\nb c 5\n",
    "links.edgelist": "a b {'weight': 3.0}\nb c {'weight': 1, 'pdr': 0.5}\n",
    "links.k7": '{"channels": [11]}\nsrc,dst,channel,mean_rssi,pdr\na,b,11,-60,1\nb,a,,-60,1\n',
    "links.xlsx": sheet(["source", "target"], ["a", "b"]),
    "links.gml": 'graph [ node [ id 1 label "a" ] node [ id 2 ] edge [ source 1 target 2 ] ]',
    "links.graphml": '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><key id="k" '
    'attr.name="weight" attr.type="int"><default>2</default></key><graph><node id="a"/>'
    '<node id="b"/><edge source="a" target="b"/></graph></graphml>',
    "wrapped.json": {
        "data": {"nodes": [{"id": "a", "pos": [1, 2]}], "links": [{"from": {"id": "a"}, "to": "b"}]}
    },
    "neighbours.json": {"vis": [{"primary": "a", "secondary": ["c"], "neighbors": [{"id": "b"}]}]},
    "map.geojson": {
        "features": [
            {"geometry": {"type": "Point", "coordinates": [8, 50]}, "properties": {"id": "a"}},
            {"geometry": None, "properties": {"from": "a", "to": "b", "loss (%)": 5}},
        ]
    },
    "ours.json": OUR_NETWORK,
    "conflicts.json": OUR_NETWORK
    | {"links": [{"id": 1}, {"id": 2}], "conflicts": [{"u": 1, "v": 2}]},
    "conflicts.graph": "3 2 11\n1 2 4\n1 1 4 3 4\n1 2 4\n",
    "conflicts.col": "p edge 3 1\nn 1 2\ne 1 2\n",
    "conflicts.mtx": "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1.5\n",
    "conflicts.npz": saved(sparse.save_npz, sparse.csr_array(np.eye(2)[::-1]), compressed=False),
    "frame.csv": (
        partial(wf.read_schedule, **FOR_MESH),
        "slot,channel,source,target,slots\n0,0,a,b,3\n",
    ),
    "frame.json": (
        partial(wf.read_schedule, **FOR_MESH),
        {"transmissions": [{"slot": 0, "u": "a", "v": "b"}]},
    ),
    "cells.json": (partial(wf.read_start, **FOR_MESH), TSCH),
    "trace.csv": (
        partial(wf.read_rates, **FOR_MESH),
        "slot,from,to,rate,up\n0,a,b,2,1\n1,b,c,,0\n",
    ),
    "trace.npy": (partial(wf.read_rates, **FOR_MESH), saved(np.save, np.ones((3, 2)))),
    "flows.csv": (
        partial(wf.read_flows, **FOR_MESH),
        "source,target,demand,deadline\na,*,0.1,20\n",
    ),
    "demands.csv": (wf.read_demands, "id,demand,gateway,reliability\na,0.1,0,0.9\nb,,1,\n"),
    "arrivals.csv": (wf.read_arrivals, "slot,flow,packets\n0,0,2\n3,1,1\n"),
    "routes.csv": (partial(wf.read_routes, **FOR_MESH), "node,target,next_hop,share\na,c,b,1\n"),
    "matrix.csv": (SURVEY, "Title\nuser,x,y,A,B,min_rate\nu,1,2,-60,-90,1\nv,3,4,-80,,\n"),
    "matrix.txt": (SURVEY, "-60 -90\n-80 -50\n"),
    "readings.csv": (
        wf.read_channels,
        "slot,ap,user,rx_dbm,serving_ap\n0,A,u,-60,A\n1,B,u,-70,A\n",
    ),
    "sites.txt": (wf.read_channels, "eNB cell floor spot rx_dbm\n1 1 0 a -60\n2 1 1 a -70\n"),
    "gains.npz": (wf.read_channels, saved(np.savez, gain=np.full((2, 2), 1e-6), slots=3)),
    "gains.mat": (
        wf.read_channels,
        saved(savemat, {"gain": np.full((2, 2), 1e-6), "noise_dbm": -90}),
    ),
    "minimums.csv": (partial(wf.read_min_rates, **FOR_CELLS), "user,min_rate\nu,0.5\n"),
    "backlog.csv": (partial(wf.read_user_arrivals, **FOR_CELLS), "slot,user,amount\n1,v,2\n"),
    "mcs.csv": (wf.read_rate_table, "sinr_db,rate\n0,0.5\n9,2\n"),
    "powers.csv": (partial(wf.read_allocation, **FOR_CELLS), "slot,ap,user,power_w\n0,1,v,0.01\n"),
}
SLIPS = [
    *"\n\r\t ,;|\"'#%-+.0[]{}<>=*\\é\0",
    "",
    "nan",
    "inf",
    "1e999",
    "-1",
    "9" * 25,
    "²",
    "source",
]
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers(-1, 3)
    | st.sampled_from([*SLIPS, "a", "b"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["id", "source", "target", "links", "nodes", "x", ""]), inner
        )
    ),
    max_leaves=5,
)


def slipped(draw, content):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        slip = draw(st.sampled_from(SLIPS).map(str.encode) | st.binary(max_size=2))
        skipped = draw(st.sampled_from([0, 1, 1, len(slip), 5, 30, len(content)]))
        content = content[:start] + slip + content[start + skipped :]
    return content


def reshaped(draw, value):
    """Put any JSON in the place of one part."""
    if not isinstance(value, dict | list) or not draw(st.integers(0, 5)):
        return draw(VALUES)
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    changed = value.copy()
    changed[key] = reshaped(draw, value[key])
    return changed


def prepared(name):
    read, sample = (
        SAMPLES[name] if isinstance(SAMPLES[name], tuple) else (wf.read_network, SAMPLES[name])
    )
    text = json.dumps(sample) if isinstance(sample, dict) else sample
    pack = workbook if name.endswith(".xlsx") else bytes
    return read, sample, text if isinstance(text, bytes) else text.encode(), pack


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_is_read(folder, name):
    read, _, content, pack = prepared(name)
    (folder / name).write_bytes(pack(content))
    assert read(folder / name) is not None


@pytest.mark.parametrize("place", [145, 176])
def test_a_damaged_matlab_file_does_not_end_the_process(folder, place):
    content = SAMPLES["gains.mat"][1]
    (folder / "bad.mat").write_bytes(content[:place] + b"\xc8" + content[place + 1 :])
    with pytest.raises(wf.InputError, match=r"bad\.mat"):
        wf.read_channels(folder / "bad.mat")


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "gains.mat"])  # it is slow
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_by_name(folder, name, data):
    read, sample, content, pack = prepared(name)
    if isinstance(sample, dict) and data.draw(st.booleans()):
        content = json.dumps(reshaped(data.draw, sample)).encode()
    else:
        content = slipped(data.draw, content)
    (folder / name).write_bytes(pack(content))
    try:
        read(folder / name)
    except wf.InputError as error:
        assert name in str(error)
