"""`wavefair train`: one subcommand for each kind of model."""

import typer

from wavefair.cli import train_cells, train_links
from wavefair.cli.command import Command
from wavefair.cli.groups import with_option_groups

app = typer.Typer(
    help="Train a model. The same command resumes a run that was killed.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
for command in (
    train_links.learned_links,
    train_links.sagnn,
    train_links.learned_local,
    train_cells.learned_reports,
    train_cells.learned_cells,
    train_cells.resilient_gnn,
):
    app.command(cls=Command)(with_option_groups(command))
