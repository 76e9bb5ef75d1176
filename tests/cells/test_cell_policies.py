import itertools
import json
import math

import numpy as np
import pytest
from scipy.optimize import linprog

from wavefair.cells.lookahead.ascent import Workspace, ascend, rate_users
from wavefair.cells.lookahead.forecast import Forecaster
from wavefair.cells.lookahead.proposers import propose_powers
from wavefair.cells.model.channels import Channels
from wavefair.cells.model.generator import generate_channels
from wavefair.cells.model.rates import Shannon
from wavefair.cells.model.state import Cells, History
from wavefair.cells.online.policies.baselines import FpLinQ, ItLinQ, Wmmse
from wavefair.cells.verbs.allocate import allocate
from wavefair.cells.verbs.hindsight import hindsight
from wavefair.formats.channels.channels import read_channels
from wavefair.models import learned_cells
from wavefair.models.radio import user_rates
from wavefair.models.store import load_model

ours = pytest.mark.parametrize("policy", ["learned", "search"])
TRADE = {"min_rate": 0.6, "slack_cost": 30, "warmup": 100}


def snr_channels(snr, slots=200, **fields):
    return Channels(np.array(snr, float), 1.0, 1.0, **fields).over(slots)


# One AP whose two users get 2 and 8 bit/s/Hz when served.
WEAK_AND_STRONG = snr_channels([[3, 255]])


@ours
@pytest.mark.parametrize(
    ("options", "rates", "status"),
    [
        ({}, [1, 4], "met"),  # proportional fairness halves the slots
        ({"min_rate": 0}, [0, 8], "met"),
        ({"min_rate": 0.5}, [0.5, 6], "met"),
        ({"min_rate": [1.5, np.nan]}, [1.5, 2], "met"),
        # 2 * (1 + 10 * slack) = 8 gives a slack of 0.3
        ({"min_rate": 1, "slack_cost": 10}, [0.7, 5.2], "missed"),
        # the largest common fraction on r0 / 2 + r1 / 8 = 1
        ({"min_rate": 2}, [1.6, 1.6], "relaxed"),
        ({"min_rate": [2, 8]}, [1, 4], "relaxed"),
    ],
)
def test_one_cell_solved_by_hand(policy, options, rates, status):
    result = allocate(WEAK_AND_STRONG, policy=policy, **options)
    assert result.rates * [100, 25] == pytest.approx(
        np.multiply(rates, [100, 25]), abs=3.1
    )  # slots
    assert result.status == status


@ours
def test_two_aps_that_drown_each_other_take_turns(policy):
    result = allocate(snr_channels([[255, 254], [254, 255]]), min_rate=3.8, policy=policy)
    assert result.status == "met" and result.mean_rate == pytest.approx(4, abs=0.05)
    assert result.common_rate == pytest.approx(3.8, abs=0.25)


@ours
def test_an_overloaded_cell_leaves_a_distant_one_its_minimum(policy):
    snr = [[3, 3, 3, 0, 0], [0, 0, 0, 7, 255]]
    result = allocate(snr_channels(snr), min_rate=1, policy=policy)
    assert result.status == "relaxed" and result.overloaded_aps.tolist() == [0]
    assert result.slack == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0, 0], abs=0.02)


def test_every_user_is_served_once_as_far_as_the_slots_allow():
    snr = [np.geomspace(1e-6, 1e6, 7)]
    assert (allocate(snr_channels(snr, 7), min_rate=5).rates > 0).all()
    short = allocate(snr_channels([[1e3] * 7], 5), min_rate=0.01)
    assert np.count_nonzero(short.rates) == 5 and short.reason == "too_few_slots"


def test_a_crowd_that_needs_one_slot_each_gets_it():
    crowd = generate_channels(aps=8, users=240, side_m=150, speed_m_s=None, seed=1)
    assert allocate(crowd, min_rate=0.01).users_short <= 2


@pytest.mark.parametrize("seed", range(12))
def test_relaxed_is_claimed_only_when_a_linear_program_agrees(seed):
    rng = np.random.default_rng(seed)
    snr = rng.exponential(10, (12, 1, 3))
    wanted = rng.uniform(0.8, 2, 3)
    result = allocate(Channels(snr, 1.0, 1.0), min_rate=wanted)
    gets = np.hstack([np.diag(rates) for rates in np.log2(1 + snr[:, 0])]) / 12
    rows = np.vstack([-gets, np.kron(np.eye(12), np.ones(3))])
    is_feasible = linprog(np.zeros(36), rows, np.append(-wanted, np.ones(12))).status == 0
    assert result.status != ("relaxed" if is_feasible else "met")


def one_slot(seed, aps=4, users=10):
    channels = generate_channels(aps=aps, users=users, slots=1, seed=seed)
    cells = Cells.from_serving(channels.serving_ap)
    space = Workspace.of(cells, Shannon().curve(0))
    space.weights[:] = np.random.default_rng(seed).uniform(0.2, 1, users)
    return cells, cells.snr(channels, 0), space


def exact_values(cells, snr, space, powers):
    weighted = space.weights * user_rates(snr.astype(float), cells.membership, powers)
    return np.maximum.reduceat(weighted, cells.first[:-1], axis=-1).sum(axis=-1)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.kernels
def test_the_kernel_rates_match_the_formula_and_ascent_never_loses(seed):
    cells, [snr], space = one_slot(seed)
    power = (10 ** np.random.default_rng(seed).uniform(-6, 0, 4)).astype(np.float32)
    before = rate_users(snr, power, space)
    assert space.rate == pytest.approx(user_rates(snr, cells.membership, power[None])[0], rel=3e-4)
    after = ascend(snr, power, space, 3)
    assert after >= before
    assert after == pytest.approx(exact_values(cells, snr, space, power[None])[0], rel=3e-4)


@pytest.mark.parametrize(("kind", "share"), [("search", 0.99), ("network", 0.95)])
@pytest.mark.kernels
def test_proposals_are_near_brute_force(kind, share):
    grid = np.array(list(itertools.product([0, 0.003, 0.01, 0.03, 0.1, 0.3, 1], repeat=4)))
    weights = load_model(None, "learned-cells").weights
    ratios = []
    for seed in range(30):
        cells, snr, space = one_slot(seed)
        if kind == "search":
            [powers] = propose_powers(snr, space, np.random.default_rng(0))
        else:
            by_ap = learned_cells.UsersByAp(cells.membership, cells.first[:-1])
            [powers] = learned_cells.forward(weights, snr, by_ap, space.weights[None, None])
        found, best = (exact_values(cells, snr[0], space, each).max() for each in (powers, grid))
        ratios.append(found / best)
    assert np.mean(ratios) > share


@pytest.mark.kernels
def test_baseline_powers_on_cases_solved_by_hand():
    ones, clash, apart = np.ones(2), np.array([[100.0, 1e4], [1e4, 400.0]]), np.diag([100.0, 400.0])
    # ITLinQ tolerates 316 * sqrt(snr): 3,162 and 6,325 here.
    assert ItLinQ().powers(clash, np.array([2, 1]), ones).tolist() == [1, 0]
    assert ItLinQ().powers(np.minimum(clash, 3000), np.array([2, 1]), ones).tolist() == [1, 1]
    for policy in Wmmse(), FpLinQ():
        assert policy.powers(apart, ones, ones).tolist() == [1, 1]
        assert policy.powers(np.minimum(clash, 400), ones, ones) == pytest.approx([0, 1], abs=1e-3)


def forecast(speed_m_s):
    gain = generate_channels(speed_m_s=speed_m_s, seed=7).gain
    history = History(1, 8, 40)
    for matrix in gain[:101] / gain.mean(axis=0):
        history.next[:] = matrix
        history.slots_seen += 1
    forecaster = Forecaster(np.random.default_rng(0))
    ahead = forecaster.predict(history, 90, 0)
    truth = gain[100 :: forecaster.stride][: len(ahead)] / gain.mean(axis=0)
    return forecaster.stride * (len(ahead) - 1), np.square(ahead - truth).mean(axis=(1, 2))


@pytest.mark.parametrize(("speed_m_s", "least_reach"), [(1, 50), (3, 15), (10, 5)])
def test_the_forecast_adapts_to_the_speed(speed_m_s, least_reach):
    reach, errors = forecast(speed_m_s)
    assert reach >= least_reach and errors[:4].max() < 0.01 and errors.max() < 0.8


def test_independent_fading_is_not_forecast():
    assert forecast(math.inf)[0] == 0


@pytest.mark.parametrize("speed_m_s", [None, 1, 10, math.inf])
def test_the_default_lies_between_the_baselines_and_hindsight(speed_m_s):
    networks = [generate_channels(speed_m_s=speed_m_s, seed=seed) for seed in range(3)]
    default, myopic, wmmse = (
        np.mean([allocate(each, policy=policy, **TRADE).objective for each in networks])
        for policy in ("learned", "myopic-search", "wmmse")
    )
    assert default > max(myopic, wmmse)
    if speed_m_s == 1:
        best = np.mean([hindsight(each, **TRADE).objective for each in networks])
        assert 0.88 * best < default < best


@pytest.mark.kernels
def test_hindsight_waits_for_a_good_slot_that_no_one_could_foresee():
    gain = np.tile([[3.0, 15.0]], (300, 1, 1))
    gain[-30:, 0, 0] = 1023
    result = hindsight(Channels(gain, 1.0, 1.0), min_rate=[0.3, 0])
    assert result.status == "met" and result.policy == "hindsight"
    assert result.rates == pytest.approx([1, 3.6], abs=0.15)


def test_there_is_no_common_rate_with_more_users_than_slots():
    result = allocate(snr_channels([[15] * 101]).over(100), policy="full-reuse")
    assert result.common_rate == 0 and "No common rate" in result.summary()


def test_the_common_rate_allows_for_whole_slots():
    # Some of 60 users get only one of 100 slots, at 4 bit/s/Hz; split slots would give 0.067.
    result = allocate(snr_channels([[15] * 60]).over(100), policy="full-reuse")
    assert result.common_rate == pytest.approx(0.04, rel=0.1)


@pytest.mark.parametrize("warmup", [0, 100])
def test_the_common_rate_can_be_asked_for(warmup):
    for seed in range(3):
        channels = generate_channels(seed=seed)
        common = allocate(channels, warmup=warmup, policy="full-reuse").common_rate
        assert allocate(channels, warmup=warmup, min_rate=0.95 * common).users_short == 0
        assert allocate(channels, warmup=warmup, min_rate=1.35 * common).users_short > 20


def test_the_reference_figures_are_reproduced_and_passed(data):
    folder = data / "paper-cells"
    networks = [read_channels(path) for path in sorted(folder.glob("*.npz"))]
    reference = json.loads((folder / "reference.json").read_text())["methods"]

    def rates(**options):
        return np.array([allocate(each, **TRADE | options).rates for each in networks])

    for policy in "full-reuse", "itlinq", "fplinq":
        name = {"fplinq": "fplinq_pf"}.get(policy, policy.replace("-", "_"))
        assert rates(policy=policy).mean() == pytest.approx(reference[name]["mean_rate"], rel=0.02)
    assert rates(policy="wmmse").mean() >= 0.60
    slides = rates(policy="resilient-gnn")
    assert slides.mean() >= 0.46 and np.percentile(slides, 5) >= 0.06
    traded = rates()
    assert traded.mean() >= 0.735 and np.percentile(traded, 5) >= 0.45
    assert (traded - 15 * np.maximum(0.6 - traded, 0) ** 2).sum(axis=1).mean() >= 28.3
    held = rates(min_rate=0.45, slack_cost=None)
    assert np.mean(held >= 0.45) >= 0.97 and held.mean() >= 0.68
    assert (rates(min_rate=1, slack_cost=None) > 0).all()
