"""Annealing, tabu search and descent on tiled palettes, in equal CPU time.

    VIVIDQ_DATA=... python -m tests.benchmarks.tile_ablation [EFFORT [SEEDS]]

Each variant's rounds are scaled until it takes as long as the default. Figures are ratios to the default's.
"""

import os
import sys
from pathlib import Path
from unittest.mock import patch

from tests.benchmarks.tile_pictures import OTHERS, TARGETS, geometric_mean, ours, picture
from vividq.heuristics.tiling.search import PLANS

VARIANTS = {
    "--tabu 0": {"tabu": 0},
    "--temperature 0 --tabu 8": {"temperature": 0, "tabu": 8},
    "--temperature 0": {"temperature": 0},
}


def measure(images, target, effort, seeds, longer=1.0, **options):
    plan = PLANS[effort]
    real, lattice = (each._replace(rounds=longer * each.rounds) for each in (plan.real, plan.lattice))
    with patch.dict(PLANS, {effort: plan._replace(real=real, lattice=lattice)}):
        return geometric_mean(
            [
                ours(image, target, effort=effort, seed=seed, **options)
                for image in images
                for seed in range(seeds)
            ]
        )


def main(effort="normal", seeds="3"):
    for target in TARGETS:
        images = [picture(Path(os.environ["VIVIDQ_DATA"]) / name, target) for name in OTHERS]
        ours(images[0], target, effort="fast")
        usual, bare = (measure(images, target, effort, int(seeds), longer) for longer in (1, 0))
        print(target, "no moves: {:.3f} in {:.2f}".format(*bare / usual), flush=True)
        for name, options in VARIANTS.items():
            trial = measure(images, target, effort, 1, **options)
            longer = (usual[1] - bare[1]) / (trial[1] - bare[1])
            found = measure(images, target, effort, int(seeds), longer, **options)
            print(target, "{}: {:.3f} in {:.2f}".format(name, *found / usual), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
