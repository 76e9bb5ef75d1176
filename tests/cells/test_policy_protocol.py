"""Each member of `CellPolicy`, as a user's own class sets it or leaves it out."""

from pathlib import Path

import numpy as np
import pytest

import wavefair as wf
from wavefair.models.store import load_model

CHANNELS = wf.generate_channels(aps=2, users=4, slots=20, subbands=3)
ROUGH = {"csi_delay": 2, "csi_noise_db": 1, "rate_table": "5g-nr"}


class Bare:
    def __init__(self):
        self.seen = []

    def decide(self, state):
        self.seen.append(state.snr.copy())
        return np.ones(len(state.snr)), state.cells.best_users(-state.delivered)


class Declared(Bare, wf.CellPolicy):
    pass


def having(**members):
    policy = Bare()
    vars(policy).update(members)
    return policy


def test_a_class_with_only_decide_runs_as_one_that_inherits_the_defaults():
    bare, declared = (wf.allocate(CHANNELS, policy=make(), **ROUGH) for make in (Bare, Declared))
    assert (bare.policy, declared.policy) == ("Bare", "Declared")
    assert (bare.sent == declared.sent).all() and bare.mean_rate > 0
    assert not bare.multiplier_history.values.any()


def test_the_manual_describes_every_member():
    page = (Path(__file__).parents[2] / "docs/allocation.md").read_text("utf-8")
    members = [name for name in vars(wf.CellPolicy) if not name.startswith("_")]
    assert len(members) == 7
    assert [name for name in members if f"| `{name}" not in page] == []


def test_name_and_multipliers_are_reported():
    result = wf.allocate(CHANNELS, policy=having(name="mine", multipliers=np.full(4, 2.0)))
    assert result.policy == "mine" and (result.multiplier_history.values == 2).all()


def test_joining_subbands_takes_one_call_for_each_slot():
    class Joint(Bare):
        joins_subbands = True

        def decide(self, state):
            power, user = super().decide(state)
            return np.outer([3, 0, 0], power), np.tile(user, (3, 1))

    each, joint = Bare(), Joint()
    wf.allocate(CHANNELS, policy=each)
    result = wf.allocate(CHANNELS, policy=joint)
    assert (len(each.seen), len(joint.seen)) == (60, 20)
    assert result.power_w[:, 0] == pytest.approx(CHANNELS.p_max_w)


def test_start_is_called_whenever_the_users_change():
    started = []
    policy = having(start=lambda state: started.append(state.user_ids))
    allocator = wf.Allocator(p_max_w=1, noise_w=1, policy=policy)
    for users in "ab", "ab", "ac", "ac":
        allocator.step([[1.0, 2.0]], list(users))
    assert started == [["a", "b"], ["a", "c"]]


def test_reports_are_shown_as_they_are_or_predicted_or_corrected_by_a_model():
    weights = load_model(None, "learned-reports").weights
    policies = having(takes_reports_as_exact=True), Bare(), having(report_weights=weights)
    reports = np.random.default_rng(0).lognormal(3, 0.3, (30, 1, 1))
    for policy in policies:
        allocator = wf.Allocator(p_max_w=1, noise_w=1, policy=policy, **ROUGH)
        for report in reports:
            allocator.step(report)
    exact, predicted, corrected = (np.array(policy.seen) for policy in policies)
    assert exact == pytest.approx(reports)
    assert predicted != pytest.approx(reports, rel=0.01)
    assert corrected != pytest.approx(predicted, rel=0.01)


def test_a_policy_that_is_named_by_its_module_may_write_to_its_snrs(tmp_path, monkeypatch):
    (tmp_path / "eraser.py").write_text(
        "class Eraser:\n"
        "    def decide(self, state):\n"
        "        state.snr[:] = 0\n"
        "        return [1.0], [0]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    allocator = wf.Allocator(p_max_w=1, noise_w=1, policy="eraser:Eraser")
    assert allocator.step([[3.0]]).rate == pytest.approx([2])
