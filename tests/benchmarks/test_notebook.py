"""The submission's targets, in the organisers' environment on one thread."""

import numpy as np

from tests import reference
from tests.vividq.notebook.grading import grade


def test_five_images_in_the_graders_environment(validation, tmp_path, check):
    painted, facts = grade(np.array(list(validation.values())), tmp_path)
    assert [reference.count_colors(image) for image in painted] == [37] * 5
    best = [reference.BEST_KNOWN["contest"][name] for name in validation]
    scores = list(map(reference.score, validation.values(), painted))
    check("notebook: above best known", np.mean(scores) - np.mean(best), 0.3)
    check("notebook: seconds for five images", facts["seconds"], 60)
