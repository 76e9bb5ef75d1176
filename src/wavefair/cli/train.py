"""`wavefair train`: one subcommand for each kind of model."""

import typer

app = typer.Typer(
    help="Train a model. The same command resumes a run that was killed.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
