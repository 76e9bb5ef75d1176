"""The plots of the cell studies, each from the rows of its table."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from wavefair.experiments.tables import Row
from wavefair.report.style import INK, SERIES, axes, new_figure, share_legend

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POLICIES = (
    "learned",
    "resilient-gnn",
    "wmmse",
    "fplinq",
    "itlinq",
    "full-reuse",
    "resilient-sagnn",
)
_COLORS = dict(zip(_POLICIES, (*SERIES, INK), strict=False))


def rates_against_aps(rows: list[Row]) -> "Figure":
    figure = new_figure(11, 3.9)
    panels = figure.subplots(1, 2)
    titles = {"mean_rate": "mean rate", "pooled_p5_rate": "5th percentile"}
    sizes = {row["network_aps"]: row["network_users"] for row in rows}
    for ax, (figure_name, title) in zip(panels, titles.items(), strict=True):
        for policy, columns in _by_policy(rows).items():
            errors = columns[f"{figure_name}_error"]
            ax.errorbar(
                range(len(sizes)), columns[figure_name], errors, capsize=3, **_look(policy, rows)
            )
        ax.set_xticks(range(len(sizes)), [f"{aps} APs\n{n} users" for aps, n in sizes.items()])
        axes(ax).set(ylabel=f"{title} [bit/s/Hz], ± standard error", ylim=(0, None))
    share_legend(figure)
    return figure


def slack_against_load(rows: list[Row]) -> "Figure":
    figure = new_figure(11, 3.9)
    by_size, by_cell = (axes(ax) for ax in figure.subplots(1, 2, sharey=True))
    for policy, columns in _by_policy(rows).items():
        for ax, name in ((by_size, "aps"), (by_cell, "users_at_its_ap")):
            levels = np.unique(columns[name])
            slacks = [columns["slack"][columns[name] == level] for level in levels]
            low, high = np.transpose([np.percentile(each, (25, 75)) for each in slacks])
            (line,) = ax.plot(levels, [each.mean() for each in slacks], **_look(policy, rows))
            ax.fill_between(levels, low, high, color=line.get_color(), alpha=0.15, lw=0)
            ax.locator_params(axis="x", integer=True)
    by_size.set(xlabel="APs that share the users", ylim=(0, None))
    by_size.set_ylabel("slack [bit/s/Hz]: mean and quartiles")
    by_cell.set_xlabel("users at the same AP")
    share_legend(figure)
    return figure


def slack_against_snr(rows: list[Row]) -> "Figure":
    """Show the networks of the middle size only, since load moves the slack too."""
    aps = int(np.median(np.unique([row["aps"] for row in rows])))
    policies = _by_policy([row for row in rows if row["aps"] == aps])
    figure = new_figure(11, 4.4)
    panels = figure.subplots(1, len(policies), sharex=True, sharey=True)
    look = {"cmap": "viridis_r", "vmin": 0, "vmax": max(row["slack"] for row in rows) or 1, "s": 12}
    for ax, (policy, columns) in zip(panels, policies.items(), strict=True):
        dots = ax.scatter(columns["snr_db"], columns["inr_db"], c=columns["slack"], **look)
        axes(ax).set(title=f"{policy}, {aps} APs", xlabel="SNR [dB]")
    panels[0].set_ylabel("INR, all other APs at full power [dB]")
    figure.colorbar(dots, ax=panels, label="slack [bit/s/Hz]")
    return figure


def _look(policy: str, rows: list[Row]) -> dict[str, Any]:
    """Give a policy one colour in every plot, and each of its models a marker."""
    name = policy.partition(",")[0]
    models = [
        each
        for each in dict.fromkeys(row["policy"] for row in rows)
        if each.partition(",")[0] == name
    ]
    return {"color": _COLORS[name], "marker": "os^"[models.index(policy)], "label": policy}


def _by_policy(rows: list[Row]) -> dict[str, dict[str, NDArray[Any]]]:
    return {
        policy: {
            name: np.array([row[name] for row in rows if row["policy"] == policy])
            for name in rows[0]
        }
        for policy in dict.fromkeys(row["policy"] for row in rows)
    }
