"""`wavefair compare`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wavefair.cli.cell_options import ChannelReading
from wavefair.cli.destinations import check_outputs
from wavefair.cli.groups import with_option_groups
from wavefair.cli.link_options import Radio, Reading, TrafficOptions, given
from wavefair.cli.link_run import RatesFile
from wavefair.cli.options import AsJson
from wavefair.cli.output import show, show_json, tell
from wavefair.cli.progress import progress, tell_failures
from wavefair.cli.training import require_torch
from wavefair.core.errors import InputError

Values = list[str] | None
"""An option that may be repeated, or hold several values between commas."""

_WHOLE = (
    "seed",
    "slots",
    "warmup",
    "max_wait",
    "local_rounds",
    "links",
    "aps",
    "users",
    "subbands",
    "csi_delay",
    "csi_period",
)


@dataclass(frozen=True)
class Runs:
    """The options of a run. Each value of each is tried."""

    min_share: Annotated[Values, Option(metavar="X,...", help="Each link's share of slots.")] = None
    min_rate: Annotated[Values, Option(metavar="X,...", help="Each user's rate [bit/s/Hz].")] = None
    max_wait: Annotated[Values, Option(metavar="N,...", help="The longest wait allowed.")] = None
    slack_cost: Annotated[
        Values, Option(metavar="A,...", help="A shortfall s costs A/2 * s^2.")
    ] = None
    slots: Annotated[
        Values, Option(metavar="N,...", help="By default 200, or the whole trace.")
    ] = None
    warmup: Annotated[
        Values, Option(metavar="N,...", help="For cells: slots that are not scored.")
    ] = None
    csi_delay: Annotated[
        Values, Option(metavar="N,...", help="For cells: how late reports are.")
    ] = None
    csi_period: Annotated[
        Values, Option(metavar="N,...", help="For cells: slots between reports.")
    ] = None
    csi_noise_db: Annotated[Values, Option(metavar="X,...", help="For cells: their errors.")] = None
    local_rounds: Annotated[
        Values, Option(metavar="N,...", help="For links: rounds of messages.")
    ] = None
    message_loss: Annotated[
        Values, Option(metavar="X,...", help="The part of them that is lost.")
    ] = None
    seed: Annotated[Values, Option(metavar="N,...", help="The policies' seeds; by default 0.")] = (
        None
    )


@dataclass(frozen=True)
class Generated:
    """The networks to draw. Each family is drawn at each size."""

    family: Annotated[
        Values, Option(metavar="NAME,...", help="As for `generate`; without files, paper or cells.")
    ] = None
    links: Annotated[Values, Option(metavar="N,...", help="About how many; by default 500.")] = None
    aps: Annotated[Values, Option(metavar="N,...", help="By default 8.")] = None
    users: Annotated[Values, Option(metavar="N,...", help="By default 40.")] = None
    subbands: Annotated[Values, Option(metavar="N,...", help="By default one band.")] = None
    speed_m_s: Annotated[
        Values, Option(metavar="V,...", help="Fading speed; by default 1, and inf is independent.")
    ] = None
    count: Annotated[
        int | None, Option(metavar="N", help="Networks of each kind to draw; by default 10.")
    ] = None


@with_option_groups
def compare(
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[NETWORKS]...", help="Networks or channels; by default generated ones."),
    ] = None,
    *,
    policy: Annotated[
        Values,
        Option(
            metavar="NAME,...",
            help="Policies, the yardstick plan or hindsight, NAME=MODEL_FILE or module:Class. "
            "By default every built-in policy.",
        ),
    ] = None,
    problem: Annotated[
        str | None, Option(metavar="NAME", help="links or cells, where nothing else tells.")
    ] = None,
    runs: Runs,
    generated: Generated,
    workers: Annotated[int, Option(metavar="N", help="Processes.")] = 1,
    device: Annotated[
        str | None,
        Option(metavar="NAME", help="Run the GNNs in batches on a PyTorch device, such as cuda."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write each case's figures, as .csv or .json.")
    ] = None,
    as_csv: Annotated[bool, Option("--csv", help="Print the means as CSV.")] = False,
    as_json: AsJson = False,
    traffic: TrafficOptions,
    rates: RatesFile = None,
    rate_table: Annotated[
        Values, Option(metavar="FILE,...", help="For cells: 5g-nr, wifi-6 or files.")
    ] = None,
    radio: Radio,
    gains: ChannelReading,
    reading: Reading,
) -> None:
    """Run policies side by side, and give each figure's mean and deviation."""
    from wavefair.experiments import tables
    from wavefair.experiments.compare import compare as run_comparison

    if as_csv and as_json:
        raise InputError("Give --csv or --json, not both.")
    if device is not None:
        require_torch()
    policies = None if policy is None else _split(policy)
    models = [Path(each.partition("=")[2]) for each in policies or () if "=" in each]
    tables_of_rates = _split(rate_table or [])
    check_outputs(
        [(out, "a table")],
        [
            *(files or ()),
            *models,
            reading.nodes,
            traffic.flows,
            traffic.demands,
            traffic.arrivals,
            rates,
            *map(Path, tables_of_rates),
        ],
    )
    flags = {name: value for name, value in given(reading).items() if value is not False}
    drawn = _parsed(generated)
    with progress("cases") as update:
        found = run_comparison(
            [*(files or ()), *[{"count": 10} | drawn] * bool(drawn)],
            policies,
            problem=problem,
            workers=workers,
            device=device,
            on_progress=update,
            **_parsed(runs),
            **given(radio) | given(gains) | flags,
            **given(traffic),
            **{
                name: file
                for name, file in [("rates", rates), ("rate_table", tables_of_rates)]
                if file
            },
        )
    for note in found.notes:
        tell(note)
    tell_failures(found.failed)
    if out is not None:
        tables.write_rows(found.rows, out)
    if as_json:
        show_json(found.to_dict())
    elif as_csv:
        sys.stdout.writelines(tables.csv_lines(found.means))
    else:
        show(found.summary())


def _parsed(group: Runs | Generated) -> dict[str, Any]:
    return {
        name: [_value(name, text) for text in _split(values)]
        if isinstance(values, list)
        else values
        for name, values in given(group).items()
    }


def _value(name: str, text: str) -> Any:
    try:
        return text if name == "family" else int(text) if name in _WHOLE else float(text)
    except ValueError:
        kind = "whole numbers" if name in _WHOLE else "numbers"
        raise InputError(f"{_flag(name)} is {text!r}; give {kind} between commas.") from None


def _split(values: list[str]) -> list[str]:
    return [part.strip() for value in values for part in value.split(",")]


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
