"""Late, noisy and partial reports, and rates from a table."""

import pickle

import numpy as np
import pytest
from scipy.stats import logistic

import wavefair as wf
from wavefair.cells.model.reports import Reporting

TABLE = wf.RateTable([0, 6, 12, 20], [1, 2, 4, 6])
REAL = {"csi_delay": 4, "csi_period": 5, "csi_noise_db": 1, "rate_table": "5g-nr"}


def true_sinr(gain, power_w, user, noise_w):
    """One slot of one band, by hand."""
    sinr = np.zeros(gain.shape[1])
    for ap in np.flatnonzero(user >= 0):
        heard = power_w * gain[:, user[ap]]
        sinr[user[ap]] = heard[ap] / (noise_w + np.delete(heard, ap).sum())
    return sinr


def live(channels, reports, needs_db=0, **options):
    """Return the rates by slot that an Allocator delivers, and the Allocator."""
    radio = {"p_max_w": channels.p_max_w, "noise_w": channels.noise_w}
    allocator = wf.Allocator(**radio, serving_ap=channels.serving_ap, rate_table="5g-nr", **options)
    rates = []
    for gain, (report, reported) in zip(channels.gain, reports, strict=True):
        power_w, user, rate = allocator.step(report, reported=reported)
        sinr = true_sinr(gain, power_w, user, channels.noise_w) / 10 ** (needs_db / 10)
        rates.append(allocator.rate_model.delivered(sinr, rate))
        allocator.feedback(rates[-1])
    return np.array(rates), allocator


def geometric_mean(rates):
    return np.exp(np.log(np.asarray(rates) + 0.01).mean())


@pytest.mark.parametrize("policy", ["learned", "myopic-search", "wmmse", "resilient-gnn"])
@pytest.mark.kernels
def test_only_what_the_true_sinr_reaches_is_scored(policy):
    channels = wf.generate_channels(aps=3, users=9, slots=80, speed_m_s=2, seed=1)
    result = wf.allocate(channels, policy=policy, **REAL | {"rate_table": TABLE})
    total, needs = np.zeros(9), dict(zip(TABLE.rate, 10 ** (TABLE.sinr_db / 10), strict=True))
    for gain, power_w, user, sent in zip(
        channels.gain, result.power_w, result.user, result.sent, strict=True
    ):
        sinr = true_sinr(gain, power_w, user, channels.noise_w)
        for each, rate in zip(user[user >= 0], sent[user >= 0], strict=True):
            total[each] += rate * (sinr[each] >= needs[rate])
    assert result.rates == pytest.approx(total / 80)
    assert 0 < result.lost_part == pytest.approx(1 - total.sum() / result.sent.sum())


def test_a_gain_changes_no_decision_before_its_report_arrives():
    channels = wf.generate_channels(aps=3, users=9, slots=60)
    changed = channels.gain.copy()
    changed[31:] *= 50
    first, second = (
        [each for each, _ in Reporting(4, 5, 1).reports(gain, 0)]
        for gain in (channels.gain, changed)
    )
    assert np.array_equal(first[:39], second[:39]) and not np.allclose(
        first[39], second[39], atol=0
    )
    errors_db = 10 * np.log10(np.array(first[4::5]) / channels.gain[:56:5])
    assert errors_db.std() == pytest.approx(1, abs=0.1)


@pytest.mark.kernels
def test_the_rate_is_the_row_that_is_expected_to_deliver_most():
    rng = np.random.default_rng(0)
    sinr_db, deviation_db = rng.uniform(-5, 25, 300), rng.uniform(0.1, 6, 300)
    chances = logistic.cdf(
        (sinr_db[:, None] - TABLE.sinr_db) / (deviation_db[:, None] * 3**0.5 / np.pi)
    )
    best = (chances * TABLE.rate).argmax(axis=1)
    sent, chance = TABLE.choose(10 ** (sinr_db / 10), (deviation_db * np.log(10) / 10) ** 2)
    assert np.array_equal(sent, TABLE.rate[best])
    assert chance == pytest.approx(chances[np.arange(300), best], abs=1e-3)


def test_with_exact_gains_nothing_is_lost_and_power_is_spent_on_a_rivals_next_row():
    # At full power the second user has 11.1 dB. It reaches 12 once the first AP turns down.
    result = wf.allocate(wf.Channels([[1000, 1], [0, 26]], 1, 1), rate_table=TABLE)
    assert result.rates == pytest.approx([6, 4]) and result.lost_part == 0


def test_a_user_below_the_lowest_row_takes_no_slot_and_is_proven_short():
    result = wf.allocate(wf.Channels([[0.5, 20]], 1, 1), rate_table=TABLE, min_rate=0.1)
    assert result.rates == pytest.approx([0, 4]) and result.status == "relaxed"


@pytest.mark.kernels
def test_a_user_that_cannot_wait_has_its_rivals_silenced():
    channels = wf.Channels([[2, 0], [1.9, 1000]], 1, 1)
    assert wf.allocate(channels, rate_table=TABLE, min_rate=0, max_wait=10).status == "met"


@pytest.mark.parametrize("reports", [{}, {"csi_delay": 8, "csi_noise_db": 3}])
def test_real_reports_leave_the_default_well_ahead_of_wmmse(reports):
    networks = [wf.generate_channels(seed=seed) for seed in range(4)]
    ours, theirs = (
        np.array(
            [
                wf.allocate(each, policy=policy, warmup=100, **REAL | reports).rates
                for each in networks
            ]
        )
        for policy in ("learned", "wmmse")
    )
    assert ours.mean() > 1.25 * theirs.mean()
    assert np.percentile(ours, 5) > 1.25 * np.percentile(theirs, 5)


def test_noisy_reports_still_meet_a_minimum():
    for seed in range(4):
        channels = wf.generate_channels(seed=seed)
        assert wf.allocate(channels, min_rate=0.4, warmup=100, csi_noise_db=1).status == "met"


@pytest.mark.parametrize("speed_m_s", [None, 1, 10, np.inf])
@pytest.mark.parametrize("noise_db", [0, 1, 3])
def test_the_noise_is_found_when_it_is_not_told(speed_m_s, noise_db):
    channels = wf.generate_channels(slots=60, speed_m_s=speed_m_s)
    _, allocator = live(channels, Reporting(0, 1, noise_db).reports(channels.gain, 0))
    if noise_db == 0 or speed_m_s in (None, 1):
        assert allocator.csi_noise_db == pytest.approx(noise_db, rel=0.35)
    else:  # under fast fading it cannot be told from the fading itself
        assert allocator.csi_noise_db <= 1.4 * noise_db


@pytest.mark.parametrize("is_marked", [True, False])
def test_reports_that_are_not_described_cost_little_more(is_marked):
    told, untold = [], []
    for seed in range(3):
        channels = wf.generate_channels(slots=400, seed=seed)
        reports = list(Reporting(4, 5, 1).reports(channels.gain, 0))
        told.append(live(channels, reports, csi_delay=4, csi_noise_db=1)[0][100:].mean(0))
        if not is_marked:  # the caller repeats its latest reports
            reports = [(reports[max(slot - (slot + 1) % 5, 0)][0], None) for slot in range(400)]
        untold.append(live(channels, reports)[0][100:].mean(0))
    assert geometric_mean(untold) > 0.93 * geometric_mean(told)


def test_a_radio_that_needs_more_than_its_table_says_is_backed_off():
    channels = wf.generate_channels(aps=3, users=9, slots=600, speed_m_s=None)
    exact = [(gain, None) for gain in channels.gain]
    worse, best = (live(channels, exact, needs_db)[0][300:].mean(0) for needs_db in (2, 0))
    assert geometric_mean(worse) > 0.7 * geometric_mean(best)


@pytest.mark.parametrize("policy", ["learned", "wmmse"])
def test_a_gain_that_is_not_reported_keeps_its_estimate(policy):
    allocator = wf.Allocator(p_max_w=1, noise_w=1, policy=policy)
    gain = np.array([[255.0, 3], [3, 255]])
    first = allocator.step(gain).rate
    for rubbish in 0, np.nan, -7, 1e30:
        step = allocator.step(np.where(np.eye(2), gain, rubbish), reported=np.eye(2, dtype=bool))
        assert step.rate == pytest.approx(np.log2(1 + true_sinr(gain, *step[:2], 1)), rel=0.01)
    assert first.max() < 6.1


@pytest.mark.kernels
def test_a_gain_that_was_never_reported_is_not_taken_as_silence():
    allocator = wf.Allocator(p_max_w=1, noise_w=1, policy="full-reuse")
    assert allocator.step(255 * np.eye(2), reported=np.eye(2)).rate.max() < 2
    with pytest.raises(wf.InputError, match="true or false for each gain"):
        allocator.step(np.eye(2), reported=[True, False])


@pytest.mark.kernels
def test_users_come_and_go_under_rough_reports_and_a_copy_goes_on_the_same():
    channels, rng = (
        wf.generate_channels(aps=3, users=9, slots=90, subbands=2),
        np.random.default_rng(0),
    )
    allocators = [wf.Allocator(p_max_w=0.01, noise_w=4e-14, rate_table=TABLE, csi_delay=2)]
    for slot, gain in enumerate(channels.gain):
        users = np.flatnonzero(rng.random(9) < (slot % 30 > 0) * 0.9)
        reported = rng.random((3, len(users))) < 0.5
        steps = [each.step(gain[..., users], users, reported=reported) for each in allocators]
        assert np.array_equal(steps[0].rate, steps[-1].rate) and np.isfinite(steps[0].power_w).all()
        assert np.isin(steps[0].sent, [0, *TABLE.rate]).all()
        allocators += [pickle.loads(pickle.dumps(allocators[0]))] * (slot == 40)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "no rows"),
        ("3,2\n0,1\n", "row 3: .*Sort the rows"),
        ("0,1\n0,2\n", "Sort the rows"),
        ("0,2\n3,2\n", "row 3: .*higher rate"),
        ("0,6500000\n", "bandwidth"),
        ("0,\n", "rate is nan"),
    ],
)
def test_a_bad_rate_table_names_its_remedy(wavefair, tmp_path, rows, cause):
    (path := tmp_path / "rates.csv").write_text(f"sinr_db,rate\n{rows}")
    with pytest.raises(wf.InputError, match=cause):
        wf.Allocator(p_max_w=1, noise_w=1, rate_table=path)
    assert wavefair("allocate", "--rate-table", path).returncode == 2


def test_the_named_tables_have_the_standards_rates():
    wifi, nr = wf.read_rate_table("wifi-6"), wf.read_rate_table("5G-NR")
    assert (20 * wifi.rate[[0, 7, 11]]).round(1).tolist() == [8.6, 86.0, 143.4]  # Mbit/s
    assert (np.log2(1 + 10 ** (nr.sinr_db / 10)) > nr.rate).all()
    sionna = pytest.importorskip("sionna.phy.nr.utils")
    theirs = [np.prod(sionna.decode_mcs_index(mcs, is_pusch=False)) for mcs in range(28)]
    assert abs(nr.rate[:26, None] - theirs).min(axis=1).max() < 1e-3


def test_compare_and_sweep_impair_the_reports(wavefair, tmp_path):
    (tmp_path / "s.toml").write_text(
        'policy = "wmmse"\nrate_table = "wifi-6"\ncsi_delay = [0, 20]\n'
        '[[networks]]\nfamily = "cells"\n'
    )
    exact, late = wf.sweep(tmp_path / "s.toml", workers=1).rows
    alone = wf.allocate(wf.generate_channels(), policy="wmmse", rate_table="wifi-6", csi_delay=20)
    assert late["mean_rate"] == alone.mean_rate < 0.8 * exact["mean_rate"]
    options = "--policy wmmse --rate-table wifi-6 --csi-delay 20 --count 1"
    assert f"{alone.mean_rate:.3f}" in wavefair("compare", *options.split()).stdout


@pytest.mark.parametrize("options", [{"rate_table": "5g-nr"}, REAL])
def test_a_longest_wait_is_kept_although_transmissions_get_lost(options):
    result = wf.allocate(wf.generate_channels(seed=41), max_wait=60, warmup=100, **options)
    assert result.longest_wait.max() <= 60


def test_asking_far_too_much_leaves_nobody_starved():
    channels = wf.generate_channels(seed=42)
    fair, greedy = (wf.allocate(channels, min_rate=each, warmup=100, **REAL) for each in (0.25, 2))
    assert greedy.status != "met" and greedy.rates.min() > 0.6 * fair.rates.min()
