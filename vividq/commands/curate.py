"""``vividq curate``: choose which examples to label."""

from pathlib import Path
from typing import Any

import click

import vividq
from vividq.api.curate import MAX_BUDGET
from vividq.commands.shared import options
from vividq.commands.shared.outputs import check_output, save
from vividq.heuristics.curation.targets import TARGETS
from vividq.io_utils.errors import FileError
from vividq.io_utils.selections import selection_csv
from vividq.settings import Settings


@options.command()
@click.option("--pool", type=options.INPUT, required=True, help="N×d unlabelled embeddings, as .npy.")
@click.option("--seed-emb", type=options.INPUT, required=True, help="M×d labelled embeddings, as .npy.")
@click.option("--seed-labels", type=options.INPUT, required=True, help="Their M labels, as .npy.")
@click.option("--budget", type=click.IntRange(1, MAX_BUDGET), default=300, help="How many items to choose.")
@click.option("--target", type=click.Choice(TARGETS), default="accuracy", help="The subscore to aim at.")
@options.seed_option
@click.option("-o", "--out", type=options.PATH, default="selection.csv", help="The CSV to write.")
@options.force_option
def curate(
    pool: Path,
    seed_emb: Path,
    seed_labels: Path,
    budget: int,
    target: Any,  # noqa: ANN401 (click has checked it)
    out: Path,
    force: bool,
    settings: Settings,
) -> None:
    """Choose which embeddings are worth labelling.

    Their labels are meant to make a nearest-centroid classifier, as in the Blind Curator task.
    """
    check_output(out, [pool, seed_emb, seed_labels], force, ".csv")
    try:
        chosen = vividq.curate(pool, seed_emb, seed_labels, budget=budget, target=target, seed=settings.seed)
    except FileError:
        raise
    except ValueError as error:
        raise click.UsageError(f"{error}.") from error
    save(out, selection_csv(chosen.tolist()))
