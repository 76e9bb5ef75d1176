import runpy
from pathlib import Path

import numpy as np
import pytest

from wavefair.adapters.sionna import from_sionna
from wavefair.core.errors import InputError

RADIO = {"p_max_dbm": 20, "noise_w": 1e-13}


def test_path_loss_is_inverted_and_turned_to_slot_ap_user():
    loss = np.arange(1.0, 25).reshape(1, 3, 2, 4) * 1e9
    loss[0, 0, 0, 0] = np.inf
    channels = from_sionna(loss, association=[[0, 1], [1, 0], [0, 0]], **RADIO)
    assert channels.gain.shape == (4, 2, 3)
    assert (channels.gain[0, 0, 0], channels.gain[3, 1, 0]) == (0, 1 / loss[0, 0, 1, 3])
    assert channels.serving_ap.tolist() == [1, 0, -1]
    assert channels.p_max_w == pytest.approx(0.1)


def test_stacked_slots_average_the_gain_and_not_the_loss():
    loss = np.broadcast_to([1e9, 3e9], (5, 3, 2, 2))
    gain = from_sionna(loss, slot_axis="first", **RADIO).gain
    assert gain * 1e9 == pytest.approx(np.full((5, 2, 3), 2 / 3))


@pytest.mark.parametrize(
    ("loss", "association", "words"),
    [
        (np.ones((2, 3, 2, 4)), None, "one network of the batch"),
        (-np.ones((3, 2, 4)), None, "linear and above 0"),
        (np.ones((3, 2, 4), complex), None, "must be real"),
        (np.ones((3, 2, 4)), np.eye(2, 3), "a row for each user"),
    ],
)
def test_bad_input_is_named(loss, association, words):
    with pytest.raises(InputError, match=words):
        from_sionna(loss, association=association, **RADIO)


def test_the_example_runs_on_sionna_whose_sinr_gives_our_rates():
    pytest.importorskip("sionna.sys")
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/sionna_channels.py"))
    assert example["result"].rates.min() > 0.1
    assert example["difference"] < 1e-4
