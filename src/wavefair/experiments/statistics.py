"""Means over cases, and differences between policies on the same networks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from wavefair.experiments.cases import Case, Outcome
from wavefair.experiments.tables import Row, aligned, network_columns

CONFIDENCE = 0.95

_NOT_AVERAGED = ("status", "notes", "links", "aps", "users", "slots")

_Items: TypeAlias = tuple[tuple[str, object], ...]


class Finished(NamedTuple):
    case: Case
    outcome: Outcome


class _Setting(NamedTuple):
    """What the cases of one row share, beside their policy."""

    networks: _Items
    options: _Items


def means(finished: Sequence[Finished]) -> list[Row]:
    """Return each figure's mean and sample deviation, for each setting and policy."""
    return aligned(
        (dict(setting.networks), {**dict(setting.options), "policy": policy}, *_statistics(own))
        for (setting, policy), own in _groups(finished).items()
    )


def differences(finished: Sequence[Finished]) -> list[Row]:
    """Return a row for each setting, later policy and figure: its lead over the first policy."""
    groups = _groups(finished)
    baseline = finished[0].case.contender.name
    rows = []
    for (setting, policy), own in groups.items():
        if policy == baseline:
            continue
        for figure, paired in _paired(own, groups[setting, baseline]):
            named = {"policy": policy, "baseline": baseline, "figure": figure}
            rows.append((dict(setting.networks), dict(setting.options), named, _interval(paired)))
    return aligned(rows)


def _groups(finished: Sequence[Finished]) -> dict[tuple[_Setting, str], list[Finished]]:
    groups = defaultdict(list)
    for each in finished:
        source = each.case.source
        family = "given" if source.seed is None else source.name
        networks = {"networks": family, **network_columns(each.case)}
        setting = _Setting(tuple(networks.items()), tuple(each.case.options.items()))
        groups[setting, each.case.contender.name].append(each)
    return groups


def _averaged(outcomes: Sequence[Outcome]) -> list[str]:
    """Return the figures that all these outcomes have a number for."""
    names = outcomes[0].figures if outcomes else ()
    return [
        name
        for name in names
        if name not in _NOT_AVERAGED
        and all(each.figures.get(name) is not None for each in outcomes)
    ]


def _statistics(finished: Sequence[Finished]) -> tuple[Row, Row]:
    done = [each.outcome for each in finished if each.outcome.error is None]
    figures: Row = {}
    for name in _averaged(done):
        values = [outcome.figures[name] for outcome in done]
        figures[name] = float(np.mean(values))
        figures[f"{name}_std"] = float(np.std(values, ddof=1)) if len(done) > 1 else None
    if rates := [outcome.rates for outcome in done if outcome.rates is not None]:
        figures["pooled_p5_rate"] = float(np.percentile(np.concatenate(rates), 5))
    return {"cases": len(done), "failed": len(finished) - len(done)}, figures


def _paired(
    own: Sequence[Finished], baseline: Sequence[Finished]
) -> Iterator[tuple[str, list[float]]]:
    """Yield each figure's independent differences: one for each network, or else for each seed.

    The seeds of one network are averaged, since they do not tell how other networks would do.
    """
    pairs = [
        (ours, theirs)
        for ours, theirs in zip(own, baseline, strict=True)
        if ours.outcome.error is None and theirs.outcome.error is None
    ]
    has_networks = len({id(ours.case.source) for ours in own}) > 1
    for name in _averaged([each.outcome for pair in pairs for each in pair]):
        by_unit = defaultdict(list)
        for ours, theirs in pairs:
            unit = id(ours.case.source) if has_networks else ours.case.seed
            by_unit[unit].append(ours.outcome.figures[name] - theirs.outcome.figures[name])
        yield name, [float(np.mean(each)) for each in by_unit.values()]


def _interval(paired: Sequence[float]) -> Row:
    """Return the mean, and Student's interval for it if there are two values or more."""
    from scipy.special import stdtrit

    count, mean = len(paired), float(np.mean(paired))
    if count < 2:
        return {"pairs": count, "difference": mean, "low": None, "high": None}
    error = np.std(paired, ddof=1) / np.sqrt(count)
    half = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2) * error)
    return {"pairs": count, "difference": mean, "low": mean - half, "high": mean + half}
