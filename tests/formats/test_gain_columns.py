import numpy as np
import pytest

import wavefair as wf


def read(tmp_path, text, **options):
    path = tmp_path / "gains.csv"
    path.write_text(text)
    return wf.read_channels(path, p_max_dbm=0, noise_dbm=-100, **options)


@pytest.mark.parametrize(
    ("options", "gain_db"),
    [
        ({"unit": "snr-db"}, -50),
        ({"unit": "rx-dbm"}, -40),
        ({"unit": "gain-db", "variable": "h"}, -70),
    ],
)
def test_the_unit_picks_its_column(tmp_path, options, gain_db):
    channels = read(tmp_path, "user,ap,snr,rssi,h\nu1,a,50,-40,-70\n", **options)
    assert 10 * np.log10(channels.gain[0, 0, 0]) == pytest.approx(gain_db, abs=1e-4)
    used = {-50: "snr", -40: "rssi", -70: "h"}[gain_db]
    left_out = " ".join(note for note in channels.notes if note.startswith("Left out"))
    assert {name for name in ("snr", "rssi", "h") if repr(name) not in left_out} == {used}


def test_a_table_of_readings_can_give_the_association(tmp_path):
    text = "user,ap,rx_dbm,serving_ap\nu,a,-40,b\nu,b,-60,b\nv,a,-50,a\n"
    assert read(tmp_path, text).serving_ap.tolist() == [1, 0]


def test_a_room_number_is_no_ap(tmp_path):
    channels = read(tmp_path, "user,room,a,b\nu,12,60,70\nv,14,80,65\n", unit="path-loss-db")
    assert list(channels.ap_names) == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "unit", "message"),
    [
        ("user,ap,path_loss_db\nu,a,80\n", "snr-db", "does not sound like snr-db"),
        ("user,slot,a,b\nu,0,-50,-60\nu,1,-51,-61\n", "rx-dbm", "holds one slot"),
        ("user,a,a\nu,-50,-60\nv,-51,-61\n", "rx-dbm", "two APs are named 'a'"),
        ("user,ap,gain\nu,a,80\nv,a,95\n", None, "probably in dB"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(tmp_path, text, unit, message):
    with pytest.raises(wf.InputError, match=message):
        read(tmp_path, text, unit=unit)


def test_an_arrays_name_states_its_unit_and_unused_ones_are_named(tmp_path):
    arrays = {
        "gain_db": np.full((2, 3), -60.0),
        "ap_names": np.array([b"a", b"b"]),
        "serving": [0] * 3,
    }
    np.savez(tmp_path / "gains.npz", **arrays)
    channels = wf.read_channels(tmp_path / "gains.npz", axes="ap,user")
    assert channels.gain == pytest.approx(1e-6)
    assert list(channels.ap_names) == ["a", "b"]
    assert "Left out the arrays 'serving'." in channels.notes
