import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import wavefair as wf
from wavefair.cells.online.policies import POLICIES
from wavefair.cells.results.reuse import ReusePlans


def from_db(snr_db, slots=200):
    return wf.Channels(10 ** (np.array(snr_db, float) / 10), 1, 1).over(slots)


def steady(amount, slots, users):
    return np.full((slots, users), float(amount))


class Fixed:
    """Always serves each AP's last user, at one power."""

    def __init__(self, power):
        self.power = power

    def decide(self, state):
        return np.full(len(state.snr), self.power), state.cells.first[1:] - 1


class InTurnAtAWhisper:
    def decide(self, state):
        return np.full(len(state.snr), 1e-6), state.cells.best_users(state.ledger.untried)


def test_no_verdict_and_no_check_runs_a_policy(monkeypatch):
    channels = wf.generate_channels(aps=3, users=9, slots=60)
    asked = {"min_rate": 5, "max_wait": 20, "arrivals": steady(9, 60, 9)}
    result = wf.allocate(channels, **asked)
    monkeypatch.delattr(wf.Allocator, "step")
    assert (result.status, result.reason) == ("relaxed", "overloaded")
    assert "relaxed" in repr(result)
    checked = wf.check_allocation(channels, result, **asked)
    assert checked.status == checked.to_dict()["status"] == "relaxed"
    assert checked.summary().startswith("failed: 9 of 9 users fell short")


@pytest.mark.parametrize("seed", range(3))
def test_minimums_that_are_too_high_excuse_no_policy_that_starves_users(seed):
    channels = wf.generate_channels(seed=seed)
    assert wf.allocate(channels, min_rate=3, warmup=100).status == "relaxed"
    for policy in Fixed(1), Fixed(0), InTurnAtAWhisper(), "full-reuse", "wmmse":
        result = wf.allocate(channels, min_rate=3, warmup=100, policy=policy)
        assert (result.status, result.reason) == ("missed", "overloaded")


def test_too_few_slots_excuse_no_slot_that_is_wasted():
    crowd = from_db([[30] * 7], slots=5)
    assert wf.allocate(crowd, min_rate=0.01).status == "relaxed"
    assert wf.allocate(crowd, min_rate=0.01, policy=Fixed(1)).status == "missed"


@pytest.mark.parametrize(
    ("snr", "common_rate"),
    [
        ([[3, 255]], 1.6),  # r / 2 + r / 8 = 1
        ([[255, 0], [0, 255]], 8),  # both APs stay on
        ([[255, 250], [250, 255]], 4),  # they take turns
    ],
)
def test_the_reuse_plans_find_the_common_rate_of_small_cases(snr, common_rate):
    result = wf.allocate(wf.Channels(snr, 1, 1).over(1000), policy="full-reuse")
    found = ReusePlans(result.setting, result.cells).common_factor(np.ones(2))
    assert 0.99 * common_rate < found < common_rate


def test_a_summary_opens_with_what_failed():
    result = wf.allocate(from_db([[20] * 6]), min_rate=0.1, max_wait=2)
    assert result.summary().startswith("relaxed: 6 of 6 users waited too long.")
    assert [each.name for each in result.verdict.failed] == ["wait"]


def test_an_allocation_that_no_radio_can_send_is_missed():
    channels = from_db([[20]], slots=3)
    checked = wf.check_allocation(channels, (np.full((3, 1), 2.0), np.zeros((3, 1), int)))
    assert checked.status == "missed" and checked.result.status == "met"
    assert checked.summary().startswith("failed: 1 of 1 AP cannot send this.")


@pytest.mark.parametrize("min_rate", [None, 0, 0.5])
@pytest.mark.parametrize("slots", [4, 200, 1000])
def test_arrivals_of_twice_the_capacity_are_a_proven_overload(min_rate, slots):
    channels = wf.Channels([[15, 15]], 1, 1).over(slots)  # 4 bit/s/Hz in all
    result = wf.allocate(channels, min_rate=min_rate, arrivals=steady(4, slots, 2))
    assert (result.status, result.reason) == ("relaxed", "overloaded")
    assert "had a growing queue" in result.summary().split("\n")[0]


def test_an_overload_excuses_no_policy_that_starves_a_queue():
    result = wf.allocate(from_db([[12, 12]]), arrivals=steady(4, 200, 2), policy=Fixed(1))
    assert (result.status, result.reason) == ("missed", "overloaded")


@pytest.mark.parametrize("min_rate", [0, 1e-5])
def test_minimums_that_are_kept_excuse_no_overload_that_is_hardly_served(min_rate):
    asked = {"min_rate": min_rate, "arrivals": steady(4, 200, 2)}
    result = wf.allocate(from_db([[20, 20]]), policy=InTurnAtAWhisper(), **asked)
    assert result.users_short == 0 and result.status == "missed"


def test_an_overload_by_interference_is_missed():
    channels = wf.Channels([[255, 250], [250, 255]], 1, 1)  # 8 alone, and 4 each in turns
    assert wf.allocate(channels, arrivals=steady(7.9, 200, 2)).status == "missed"
    assert wf.allocate(channels, arrivals=steady(3, 200, 2)).status == "met"


@pytest.mark.parametrize("seed", range(3))
def test_a_stable_load_of_small_packets_is_met(seed):
    channels = wf.generate_channels(aps=1, users=5, slots=1000, speed_m_s=None, seed=seed)
    capacity = wf.allocate(channels).rates
    arrivals = 2.0 * np.random.default_rng(seed).poisson(0.8 * capacity / 2, (1000, 5))
    assert wf.allocate(channels, arrivals=arrivals).status == "met"


def test_a_run_too_short_to_show_that_queues_keep_up_is_not_met():
    channels = wf.Channels([[255, 250], [250, 255]], 1, 1)
    short = wf.allocate(channels.over(3), arrivals=steady(3.5, 3, 2))
    assert short.status == "missed" and "too few packets to tell" in short.summary()
    assert wf.allocate(channels, arrivals=steady(3.5, 200, 2)).status == "met"


def test_a_packet_that_comes_in_the_last_slot_is_no_overload():
    arrivals = np.zeros((200, 3))
    arrivals[-1] = 4
    result = wf.allocate(wf.Channels([[15] * 3], 1, 1), arrivals=arrivals)
    assert result.backlog.sum() == pytest.approx(8) and result.status == "met"


def test_a_run_that_ends_before_a_user_is_served_does_not_show_its_wait():
    assert wf.allocate(from_db([[20] * 6], slots=3), max_wait=10).status == "missed"
    assert wf.allocate(from_db([[20] * 6], slots=6), max_wait=10).status == "met"


@pytest.mark.parametrize("edge_db", [4.02, 5.5, 6.9, 8.9])
def test_minimums_are_planned_on_the_steps_of_the_table(edge_db):
    table = wf.read_rate_table("wifi-6")
    min_rate = 0.8 * table.reached(10 ** (edge_db / 10))
    result = wf.allocate(from_db([[33, edge_db]]), min_rate=min_rate, rate_table=table)
    assert result.status == "met"


def test_5g_serves_the_edge_of_a_cell_on_its_lowest_rates():
    result = wf.allocate(from_db([[18, -4]]), min_rate=0.1, rate_table="5g-nr")
    assert result.status == "met"
    assert set(result.sent[result.user == 1]) == {0.3066}  # MCS 1


def test_a_user_below_the_table_is_named_and_has_no_load():
    result = wf.allocate(from_db([[18, -9]]), min_rate=0.1, max_wait=50, rate_table="5g-nr")
    assert result.status == "relaxed" and result.hopeless.tolist() == [False, True]
    assert "never reaches the lowest rate" in result.summary()
    assert result.ap_loads.max() < 1


def test_a_summary_cuts_a_huge_load_short():
    assert "at least 10,000%" in wf.allocate(from_db([[18, -150]]), min_rate=1).summary()


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("reports", [{}, {"csi_delay": 2, "csi_noise_db": 0.3}])
def test_no_policy_sticks_on_a_user_that_cannot_decode(policy, reports):
    result = wf.allocate(from_db([[-11, 22]]), policy=policy, rate_table="5g-nr", **reports)
    assert result.rates[1] > 5


@pytest.mark.parametrize("policy", POLICIES)
def test_no_policy_sends_to_a_user_that_its_own_powers_drown(policy):
    channels = from_db([[30, 10, -20], [-20, 25, 30]])
    channels = replace(channels, serving_ap=[0, 0, 1])
    result = wf.allocate(channels, policy=policy, rate_table="5g-nr")
    assert result.lost_part < 0.01 and result.rates[0] > 1


@pytest.mark.parametrize("policy", POLICIES)
def test_no_policy_sticks_on_a_user_whose_radio_loses_everything(policy):
    allocator = wf.Allocator(p_max_w=1, noise_w=1, policy=policy, rate_table="5g-nr")
    served = []
    for _ in range(600):
        step = allocator.step([[100, 100]])
        allocator.feedback(step.rate * [0, 1])
        served.append(step.user[0])
    assert np.mean(served[300:]) > 0.9


def test_feedback_for_a_user_that_was_not_served_is_refused():
    allocator = wf.Allocator(p_max_w=1, noise_w=1)
    step = allocator.step([[15, 0]], ["near", "unheard"])
    with pytest.raises(wf.InputError, match="user 'unheard' a rate of 4"):
        allocator.feedback(step.rate[::-1])
    allocator.feedback(step.rate)


def test_feedback_on_a_subband_that_served_another_user_is_refused():
    allocator = wf.Allocator(p_max_w=1, noise_w=1)
    assert allocator.step([[[255, 3]], [[3, 255]]]).user.tolist() == [[0], [1]]
    with pytest.raises(wf.InputError, match="user 1 a rate of 8 on subband 0"):
        allocator.feedback([[0, 8], [8, 0]])
    allocator.feedback([[8, 0], [0, 8]])


@pytest.mark.parametrize("seed", range(16))
def test_check_gives_a_file_the_status_of_the_run_that_wrote_it(wavefair, seed):
    rng = np.random.default_rng(seed)

    def one_of(*values):
        return values[rng.integers(len(values))]

    channels = wf.generate_channels(aps=3, users=6, slots=40, subbands=one_of(None, 2), seed=seed)
    wf.write_channels(one_of(channels, replace(channels, serving_ap=None)), "c.npz")
    rows = [f"{slot},{slot % 6},{one_of(1, 30)}\n" for slot in range(40)]
    Path("t.csv").write_text("slot,user,amount\n" + "".join(rows))
    shared = [
        *one_of([], ["--min-rate", 0.1], ["--min-rate", 1.5], ["--min-rate", 8]),
        *one_of([], ["--max-wait", 1], ["--max-wait", 9]),
        *one_of([], ["--arrivals", "t.csv"]),
        *one_of([], ["--rate-table", "wifi-6"]),
        *one_of([], ["--warmup", 10]),
        "--json",
    ]
    own = one_of([], ["--policy", "wmmse"], ["--csi-delay", 3], ["--slack-cost", 30])
    name = one_of("a.csv", "a.npz")
    made = json.loads(wavefair("allocate", "c.npz", "--out", name, *own, *shared).stdout)
    done = wavefair("check", "c.npz", name, *shared)
    checked = json.loads(done.stdout)
    assert (checked["status"], checked["reason"]) == (made["status"], made["reason"])
    assert done.returncode == (made["status"] != "met")
