"""Cell results as tables, and what cell objects print."""

import json

import numpy as np
import pytest

import wavefair as wf

NAME = "<script>alert('a & b')</script>"
# At full power, user 0 has an SNR of 3 and user 1 of 15. User 2 hears nothing, and AP 2 nobody.
CHANNELS = wf.Channels(
    [[3, 0, 0], [0, 15, 0], [0, 0, 0]],
    1,
    1,
    ap_names=["north", "south", "spare"],
    user_names=[NAME, "007", "far"],
).over(4)
DECISIONS = wf.Decisions(
    np.array([[1.0, 1, 0], [1, 0, 0], [1, 1, 0], [1, 0, 0]]), np.tile([0, 1, -1], (4, 1))
)


@pytest.fixture
def pandas():
    return pytest.importorskip("pandas")


def test_the_tables_of_a_hand_made_allocation(pandas):
    check = wf.check_allocation(CHANNELS, DECISIONS, min_rate=[1, 3, 0])
    users = check.to_frame()
    assert users["name"].tolist() == [NAME, "007", "far"]
    assert users["rate"].tolist() == pytest.approx([2, 2, 0])
    assert users["slack"].tolist() == pytest.approx([0, 1, 0])
    assert users["ap"].isna().tolist() == [False, False, True]
    assert check.to_frame("nodes").to_dict("list") == {
        "ap": [0, 1, 2],
        "name": ["north", "south", "spare"],
        "users": [1, 1, 0],
        "users_short": [0, 1, 0],
        "rate": pytest.approx([2, 2, 0]),
        "load": pytest.approx([1 / 2, 3 / 4, 0]),
        "mean_power_w": [1, 0.5, 0],
        "airtime": [1, 0.5, 0],
        "faults": [0, 0, 0],
    }


def test_a_check_counts_each_aps_faults(pandas):
    too_loud = DECISIONS._replace(power_w=DECISIONS.power_w * [1, 2, 1])
    assert wf.check_allocation(CHANNELS, too_loud).to_frame("nodes")["faults"].tolist() == [0, 2, 0]


@pytest.mark.parametrize("arrivals", [None, np.full((30, 6), 0.1)])
def test_the_users_table_is_the_jsons_and_adds_up_to_the_aps(pandas, arrivals):
    channels = wf.generate_channels(aps=2, users=6, slots=30, subbands=2)
    result = wf.allocate(channels, policy="full-reuse", warmup=10, arrivals=arrivals)
    records = json.loads(json.dumps(result.to_dict(), allow_nan=False))["per_user"]
    users, aps = result.to_frame("users"), result.to_frame("nodes")
    pandas.testing.assert_frame_equal(users, pandas.DataFrame(records))
    assert ("backlog" in users) == (arrivals is not None)
    assert aps["rate"].tolist() == pytest.approx(users.groupby("ap")["rate"].sum().tolist())
    assert aps["mean_power_w"].tolist() == pytest.approx(aps["airtime"] * channels.p_max_w)


def test_a_kind_that_cells_lack_is_refused_with_those_that_they_have():
    with pytest.raises(wf.InputError, match="users, nodes"):
        wf.check_allocation(CHANNELS, DECISIONS).result.to_frame("flows")


def test_a_notebook_shows_names_as_text():
    check = wf.check_allocation(CHANNELS, DECISIONS, min_rate=5)
    for shown in check, check.result:
        summary, table = shown._repr_html_().split("<table>")
        for part in summary, table:
            assert "&lt;script&gt;alert(&#x27;a &amp; b&#x27;)&lt;/script&gt;" in part
            assert "<script" not in part


def test_every_object_prints_as_one_short_line():
    class Watcher:
        def decide(self, state):
            self.state = state
            return np.ones(2), np.arange(2)

    watcher = Watcher()
    allocator = wf.Allocator(p_max_w=1, noise_w=1, policy=watcher)
    assert repr(allocator) == "Allocator(policy Watcher, 0 slots decided)"
    step = allocator.step(CHANNELS.gain[0])
    check = wf.check_allocation(CHANNELS, DECISIONS, min_rate=[1, 3, 0])
    expected = [
        (allocator, "Allocator(policy Watcher, 1 slot decided, 3 APs, 3 users)"),
        (step, "Allocation(2 of 3 APs sending, 2 W, sum rate 6)"),
        (watcher.state, "CellState(scored slot 0, 2 APs, 2 users)"),
        (watcher.state.cells, "Cells(2 APs, 2 users)"),
        (watcher.state.history, "History(1 slot)"),
        (CHANNELS.over(1), "Channels(1 slot, 3 APs, 3 users)"),
        (DECISIONS, "Decisions(4 slots, 3 APs)"),
        (check, "AllocationCheck(missed, 0 faults)"),
        (check.result, "CellResult(missed, mean 1.33, 1 short)"),
        (check.verdict, "Verdict(missed: 1 of 3 users fell short)"),
        (
            wf.RateTable([0, 9], [1, 2.5]),
            "RateTable('your own', 2 rows: 1 to 2.5 bit/s/Hz at 0 to 9 dB)",
        ),
    ]
    for value, text in expected:
        assert repr(value) == text
    best = wf.hindsight(CHANNELS, arrivals=np.ones((4, 3)))
    state = watcher.state
    for value in best, best.setting, best.queues, best.multiplier_history, state.ledger:
        assert len(repr(value)) < 100 and "0x" not in repr(value) and "array" not in repr(value)
