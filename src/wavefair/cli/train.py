"""`wavefair train`: one subcommand for each kind of model."""

import typer

from wavefair.cli import train_cells, train_links
from wavefair.cli.command import Command

app = typer.Typer(
    help="Train a model. The same command resumes a run that was killed.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
for name, command in {
    "learned-links": train_links.learned_links,
    "sagnn": train_links.sagnn,
    "learned-local": train_links.learned_local,
    "learned-reports": train_cells.learned_reports,
    "learned-cells": train_cells.learned_cells,
    "resilient-gnn": train_cells.resilient_gnn,
}.items():
    app.command(name, cls=Command)(command)
