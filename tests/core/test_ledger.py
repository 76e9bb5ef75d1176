"""The ledger on its own, on cases that are solved by hand."""

import math

import numpy as np
import pytest

from wavefair.core.ledger import LAST_CALL, MAX_MULTIPLIER, Ledger, Terms, Turns
from wavefair.core.lists import grouped
from wavefair.core.multipliers import PAPER_RULE, DualRule


def ledger_of(minimum, *, max_wait=math.inf, horizon=None, period=100, rule=None, is_whole=True):
    """All claimants share one turn in each slot."""
    count = len(minimum)
    turns = Turns(grouped(np.zeros(count, int), np.arange(count), 1), np.ones(1, int))
    terms = Terms(
        horizon=horizon, period=period, is_whole=is_whole, patience=3.0, rule=rule or DualRule()
    )
    return Ledger(np.array(minimum, float), np.full(count, max_wait, float), turns, terms)


def price(ledger):
    return ledger.price(np.ones(len(ledger.minimum), bool))


def run_slot(ledger, promised, delivered=None):
    prices = price(ledger)
    promised = np.array(promised, float)
    ledger.book(promised, promised if delivered is None else np.array(delivered, float))
    return prices


def test_debts_fall_by_what_arrives_and_waits_count_from_the_last_success():
    ledger = ledger_of([0.5, 0.2, 0], horizon=10)
    assert ledger.owed.tolist() == [5, 2, 0]
    run_slot(ledger, [1, 0, 0])
    run_slot(ledger, [0, 1, 0], delivered=[0, 0, 0])
    run_slot(ledger, [1, 0, 0])
    assert ledger.owed.tolist() == [3, 2, 0]
    assert ledger.waited.tolist() == [0, 3, 3]
    assert ledger.untried.tolist() == [0, 1, 3]
    assert ledger.slots_left == 7


def test_the_papers_rule_is_its_equation_22():
    ledger = ledger_of([0.1, 0.6], rule=PAPER_RULE)
    expected = np.zeros(2)
    for served in np.random.default_rng(0).random((50, 2)) < 0.3:
        assert run_slot(ledger, served).multipliers == pytest.approx(expected)
        expected = np.maximum(expected + 2 * (np.array([0.1, 0.6]) - served - expected / 20), 0)
    assert expected[1] > 1


@pytest.mark.parametrize(("slack_cost", "at_rest"), [(20.0, 20 * 0.4), (math.inf, MAX_MULTIPLIER)])
def test_an_unserved_multiplier_rests_at_cost_times_shortfall_or_at_its_cap(slack_cost, at_rest):
    ledger = ledger_of([0.4], rule=DualRule(step=2.0, slack_cost=slack_cost, paced=False))
    for _ in range(300):
        run_slot(ledger, [0])
    assert price(ledger).multipliers == pytest.approx([at_rest])


def test_the_pace_spreads_a_debt_and_its_margin_over_the_slots_that_are_left():
    # A debt of 25 has a margin of one success and 0.3 deviations: 1 + 0.3 * 5.
    assert price(ledger_of([0.25], horizon=100)).pace == pytest.approx([27.5 / 100])
    traded = ledger_of([0.25], horizon=100, rule=DualRule(slack_cost=5.0))
    assert price(traded).pace == pytest.approx([0.25])


def test_a_paid_debt_has_no_price():
    ledger = ledger_of([0.1], horizon=10)
    run_slot(ledger, [0])
    assert run_slot(ledger, [1]).multipliers[0] > 0
    prices = price(ledger)
    assert [prices.multipliers[0], prices.pace[0], prices.urgency[0]] == [0, 0, 0]


def test_urgency_reaches_the_last_call_in_the_slot_in_which_a_wait_runs_out():
    ledger = ledger_of([0], max_wait=3)
    urgency = [run_slot(ledger, [0]).urgency[0] for _ in range(4)]
    # With s slots to spare it is 64 / (1 + 4 s)^2.
    assert urgency[:3] == pytest.approx([64 / 13**2, 64 / 9**2, 64 / 5**2], abs=1e-3)
    assert urgency[3] >= LAST_CALL


def test_serving_the_dearest_meets_minimums_that_take_every_slot():
    ledger = ledger_of([0.5, 0.3, 0.2], horizon=20)
    served = np.zeros(3)
    for _ in range(20):
        prices = price(ledger)
        turn = np.eye(3)[np.argmax(prices.multipliers + prices.urgency)]
        ledger.book(turn, turn)
        served += turn
    assert served.tolist() == [10, 6, 4]


def test_half_of_arrears_carry_into_the_next_period_and_no_surplus_does():
    ledger = ledger_of([0.5, 0.5], period=4, is_whole=False)
    for _ in range(4):
        run_slot(ledger, [0, 1])
    price(ledger)
    assert ledger.owed.tolist() == [2 + 1, 2]
    assert ledger.slots_left == 4


def test_the_chance_settles_at_the_part_of_the_tries_that_arrive():
    ledger = ledger_of([0.1])
    for slot in range(600):
        run_slot(ledger, [1], delivered=[slot % 3 == 2])
    assert ledger.chance == pytest.approx([1 / 3], abs=0.01)


def test_a_claimant_that_keeps_failing_rests_until_a_probe_succeeds():
    ledger = ledger_of([0.1])
    for failures in range(6):
        assert ledger.is_silent[0] == (failures >= 3)
        run_slot(ledger, [1], delivered=[0])
    # Six failures are twice its patience, so it rests for 2^2 slots.
    assert [run_slot(ledger, [0]).chance[0] for _ in range(5)] == [0, 0, 0, 0, 1]
    run_slot(ledger, [1])
    assert not ledger.is_silent[0]


def test_a_claimant_that_is_down_has_no_chance_and_no_urgency():
    prices = ledger_of([0.5, 0.5], max_wait=0).price(np.array([True, False]))
    assert prices.chance.tolist() == [1, 0]
    assert prices.urgency[0] >= LAST_CALL and prices.urgency[1] == 0


def test_those_who_stay_keep_their_arrears_and_newcomers_are_owed_only_what_is_left():
    old = ledger_of([0.5, 0.2], horizon=10)
    for _ in range(4):
        run_slot(old, [1, 0])
    new = ledger_of([0.5, 0.1], horizon=10)
    new.take_over(old, np.array([-1, 1]))
    assert new.owed == pytest.approx([0.5 * 6, 0.2 * 4 + 0.1 * 6])
    assert new.waited.tolist() == [0, 4]
