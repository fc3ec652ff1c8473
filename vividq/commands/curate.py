"""``vividq curate``: choose which examples to label."""

import os
from pathlib import Path

import click

import vividq
from heuristics.targets import TARGETS
from io_utils.errors import FileError
from io_utils.outputs import check_inputs_are_safe
from io_utils.selections import save_selection
from io_utils.writing import make_folder
from vividq.commands import options
from vividq.commands.messages import say, usage_errors
from vividq.curation import MOST_BUDGET

_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.option("--pool", type=_INPUT, required=True, help="N×d unlabelled embeddings, as .npy.")
@click.option("--seed-emb", type=_INPUT, required=True, help="M×d labelled embeddings, as .npy.")
@click.option("--seed-labels", type=_INPUT, required=True, help="Their M labels, as .npy.")
@click.option("--budget", type=click.IntRange(1, MOST_BUDGET), default=300, help="How many items to choose.")
@click.option("--target", type=click.Choice(TARGETS), default="accuracy", help="The subscore to aim at.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The same seed gives the same selection.")
@click.option("-o", "--out", type=options.PATH, default="selection.csv", help="The CSV to write.")
@options.force_option
def curate(
    pool: Path, seed_emb: Path, seed_labels: Path, budget: int, target: str, seed: int, out: Path, force: bool
) -> None:
    """Choose which embeddings are worth labelling.

    Their labels are meant to make a nearest-centroid classifier, as in the Blind Curator task.
    """
    if out.suffix.lower() != ".csv":
        raise click.UsageError(f"--out must name a .csv file, not {out}.")
    with usage_errors():
        check_inputs_are_safe([pool, seed_emb, seed_labels], [out])
    if os.path.lexists(out) and not force:
        raise FileError(f"{out} is already there; --force replaces it.")
    try:
        chosen = vividq.curate(pool, seed_emb, seed_labels, budget=budget, target=target, seed=seed)
    except FileError:
        raise
    except ValueError as error:
        raise click.UsageError(f"{error}.") from error
    make_folder(out.parent)
    save_selection(out, chosen.tolist())
    say(f"Saved {out}.")
