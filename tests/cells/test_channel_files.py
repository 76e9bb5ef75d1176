import csv
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from wavefair.cells.model.generator import generate_channels
from wavefair.core.errors import InputError
from wavefair.formats.channels.channels import read_channels, write_channels

# Two APs and three users; AP 1 does not reach user 2.
GAIN = np.array([[1e-7, 1e-9, 1e-8], [1e-10, 1e-6, 0]])
SURVEY = {"unit": "rx-dbm", "axes": "user,ap"}


def table(tmp_path, text, **options):
    (tmp_path / "gains.csv").write_text(text)
    return read_channels(tmp_path / "gains.csv", **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("-60,-90\n-80,-50\n-70,100\n", SURVEY | {"missing": 100}),
        ("Survey\n\nuser;A;B\nu;-60,0;-90,0\nv;-80,0;-50,0\nw;-70,0;\n", {"unit": "rx-dbm"}),
        ("-40,-70\n-60,-30\n-50,NA\n", SURVEY | {"p_max_dbm": 30}),
        ("70 90 80\n100 60 nan\n", {"unit": "path-loss-db", "axes": "ap,user"}),
        ("ap,u,v,w\nA,-70,-90,-80\nB,-100,-60,\n", {"unit": "gain-db"}),
        ("1e-7,1e-9,1e-8\n1e-10,1e-6,0\n", {"unit": "gain", "axes": "ap,user"}),
        ("40,10\n20,50\n30,\n", {"unit": "snr-db", "axes": "users,aps", "noise_dbm": -100}),
        (
            "user,x,y,A,B,floor\nu,1,2,-60,-90,1\nv,3,4,-80,-50,1\nw,5,6,-70,,2\n",
            {"unit": "rx-dbm"},
        ),
        ("User,AP,RSSI (dBm)\nu,A,-59\nu,B,-90\nv,A,-80\nv,B,-50\nw,A,-70\nu,A,-61\n", {}),
        ("ap,user,path_loss_db\n1,1,60\n0,2,80\n0,1,90\n1,0,100\n0,0,70\n", {}),
    ],
)
def test_every_unit_and_layout_gives_the_same_gains(tmp_path, text, options):
    channels = table(tmp_path, text, **options)
    assert channels.is_static and channels.gain[0] == pytest.approx(GAIN, rel=1e-9, abs=0)
    assert channels.serving_ap.tolist() == [0, 1, 0]


def test_a_table_gives_slots_names_and_minimums(tmp_path):
    channels = table(tmp_path, "slot,ap,user,gain,min_rate\n1,A,007,1,.5\n2,A,007,2,\n2,A,NA,3,\n")
    assert channels.gain[:, 0].tolist() == [[1, 0], [2, 3]] and channels.user_names == ["007", "NA"]
    assert channels.min_rate == pytest.approx([0.5, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("-60,-90\n-80,-50\n", {}, "does not state its unit.*from -90 to -50"),
        ("-60,-90\n-80,-50\n", {"unit": "rx-dbm"}, "axes='user,ap'"),
        ("-60,-90\n-80,100\n", SURVEY, "row 2, column 2: .*`missing=100`"),
        ("-60,-90\n-80,0\n", SURVEY, "`missing=0`"),
        ("-60,-90\n-80,-50\n", SURVEY | {"unit": "gain"}, "row 1.*probably in dB"),
        ("-60,-90\n-80,-50\n", SURVEY | {"unit": "path-loss-db"}, "not above 0"),
        ("-60,-90\n-80,-50\n", SURVEY | {"axes": "slot,ap,user"}, "Name each axis"),
        ("user,ap,rssi\nu,A,-60\n", {}, "does not state its unit"),
        ("user,ap,gain\nu,North,1\nv,north,1\n", {}, "row 3.*Spell them alike"),
        ("user,ap,gain\nu,north,1\nv,north.,1\n", {}, "row 3.*Spell them alike"),
        ("ap,rssi_dbm\nA,-60\nA,-70\n", SURVEY, "each reading.*column='user=NAME'"),
        ("user,ap,colour\nu,A,-60\n", {}, "no values"),
        ("slot,user,ap,gain\n0,u,A,1\n2,u,A,1\n", {}, "slot 1 has no row"),
        ("user,ap,gain,min_rate\nu,A,1,1\nu,B,1,2\n", {}, "row 2.*another row"),
    ],
)
def test_an_unclear_table_is_refused_with_its_remedy(tmp_path, text, options, cause):
    with pytest.raises(InputError, match=f"gains.csv.*{cause}"):
        table(tmp_path, text, **options)


@pytest.mark.parametrize("speed_m_s", [None, 1])
def test_npz_round_trips(tmp_path, speed_m_s):
    written = generate_channels(aps=2, users=5, slots=7, speed_m_s=speed_m_s)
    write_channels(written, tmp_path / "c.npz")
    read = read_channels(tmp_path / "c.npz")
    for name in "gain", "serving_ap", "user_xy", "p_max_w", "noise_w", "is_static", "notes":
        assert np.array_equal(getattr(read, name), getattr(written, name))


def test_npy_and_mat_give_the_same_trace(tmp_path):
    trace = generate_channels(aps=3, users=5, slots=4).gain
    np.save(tmp_path / "c.npy", 10 * np.log10(trace.T))
    savemat(tmp_path / "c.mat", {"gain": trace, "noise_dbm": -90, "serving_ap": [0.0, 1, 2, 0, 1]})
    savemat(tmp_path / "named.mat", {"L": -10 * np.log10(trace), "other": np.eye(2), "who": "me"})
    matlab = read_channels(tmp_path / "c.mat")
    assert matlab.noise_w == pytest.approx(1e-12) and matlab.serving_ap.tolist() == [0, 1, 2, 0, 1]
    for channels in (
        matlab,
        read_channels(tmp_path / "c.npy", unit="gain-db", axes="user,ap,slot"),
        read_channels(
            tmp_path / "named.mat", unit="path-loss-db", variable="L", axes="slot,ap,user"
        ),
    ):
        assert channels.gain == pytest.approx(trace, rel=1e-4, abs=0)
    for name, cause in ("c.npy", "unit"), ("named.mat", "`variable`"):
        with pytest.raises(InputError, match=cause):
            read_channels(tmp_path / name)


def test_matlab_indices_from_one_are_caught(tmp_path):
    savemat(tmp_path / "c.mat", {"gain": np.vstack([GAIN, [0, 0, 0]]), "serving_ap": [1, 2, 1]})
    with pytest.raises(InputError, match="from 1"):
        read_channels(tmp_path / "c.mat")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"gain": -np.ones((2, 2, 2))}, "probably in dB"),
        ({"gain": np.ones((4, 2, 3)), "serving_ap": [0, 1]}, "serving_ap has shape"),
        ({"gain": np.ones(3)}, "APs and users"),
        ({"gain": np.ones((0, 2, 2))}, "at least one"),
        ({"gain": np.array([{}], object)}, "never loaded"),
        ({"gain": GAIN, "version": 2}, "newer"),
        ({"gain": GAIN, "p_max_w": [1] * 7}, "p_max_w has shape"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, arrays, cause):
    np.savez(tmp_path / "c.npz", **arrays)
    with pytest.raises(InputError, match=f"c.npz.*{cause}"):
        read_channels(tmp_path / "c.npz")


@pytest.mark.parametrize("suffix", [".npz", ".npy", ".mat"])
def test_a_file_cut_anywhere_is_refused(tmp_path, suffix):
    path = tmp_path / f"c{suffix}"
    savers = {".npz": lambda: np.savez(path, gain=GAIN), ".npy": lambda: np.save(path, GAIN)}
    savers.get(suffix, lambda: savemat(path, {"gain": GAIN}))()
    whole = path.read_bytes()
    for size in range(0, len(whole), 47 if suffix == ".mat" else 7):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=path.name):
            read_channels(path, unit="gain", axes="ap,user")


def test_the_written_allocation_gives_the_printed_rates(wavefair):
    channels = generate_channels(aps=3, users=8, slots=40)
    write_channels(channels, "c.npz")
    Path("min.csv").write_text("user,min_rate\n2,1.1\n")
    options = "--min-rate 0.3 --min-rates min.csv --warmup 10 --json --out a.csv"
    printed = json.loads(wavefair("allocate", "c.npz", *options.split()).stdout)
    slot, ap, user, power_w = np.loadtxt("a.csv", delimiter=",", skiprows=1).T
    slot, ap, user = (column.astype(int) for column in (slot, ap, user))
    powers = np.zeros((40, 3))
    powers[slot, ap] = power_w
    signal = power_w * channels.gain[slot, ap, user]
    noise = channels.noise_w + (powers[slot] * channels.gain[slot, :, user]).sum(axis=1) - signal
    rates = np.bincount(user, np.log2(1 + signal / noise) * (slot >= 10), 8) / 30
    assert [each["rate"] for each in printed["per_user"]] == pytest.approx(rates)
    assert [each["min_rate"] for each in printed["per_user"]] == [0.3, 0.3, 1.1, *[0.3] * 5]
    assert printed["p5_rate"] == pytest.approx(np.percentile(rates, 5))


def test_names_stay_text_and_a_failed_run_keeps_the_old_output(wavefair):
    Path("s.csv").write_text("user,=1+1\n[red]é,-60\n", "utf-8")
    assert wavefair("allocate", "s.csv", "--unit", "rx-dbm", "--out", "a.csv").returncode == 0
    kept = Path("a.csv").read_text("utf-8")
    assert list(csv.reader(kept.splitlines()))[1] == ["0", "0", "0", "0.01", "'=1+1", "[red]é"]
    failed = wavefair("allocate", "s.csv", "--unit", "gain", "--out", "a.csv")
    assert failed.returncode == 2 and not failed.stdout and Path("a.csv").read_text("utf-8") == kept


def test_the_uji_survey_gives_its_known_counts_and_runs(wavefair, data):
    name = "uji_library_trn01rss.csv.gz"
    facts = json.loads((data / "real/facts.json").read_text())[name]
    channels = read_channels(data / "real" / name, missing=100, **SURVEY)
    assert channels.gain.shape[1:] == (facts["aps"], facts["users"])
    assert np.count_nonzero(channels.gain[0] == 0) == facts["missing_cells"]
    loads = {str(ap): n for ap, n in enumerate(np.bincount(channels.serving_ap)) if n}
    assert loads == facts["users_per_ap_0based_first_index_wins"]
    options = "--unit rx-dbm --axes user,ap --missing 100 --json"
    printed = json.loads(wavefair("allocate", data / "real" / name, *options.split()).stdout)
    assert min(each["rate"] for each in printed["per_user"]) > 1e-4
