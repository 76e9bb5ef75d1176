"""`wavefair train`: one subcommand for each kind of model."""

import typer

from wavefair.cli import train_cells, train_links

app = typer.Typer(
    help="Train a model. The same command resumes a run that was killed.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
app.command("learned-links")(train_links.learned_links)
app.command("sagnn")(train_links.sagnn)
app.command("learned-local")(train_links.learned_local)
app.command("learned-reports")(train_cells.learned_reports)
app.command("learned-cells")(train_cells.learned_cells)
app.command("resilient-gnn")(train_cells.resilient_gnn)
