"""The pictures and the calls that the benchmark and the ablation of tiled palettes share."""

import time

import numpy as np
from PIL import Image, ImageOps

import vividq

TARGETS = ("snes", "gbc", "megadrive")
# The search was not tuned on these, which are from the GB82 set.
OTHERS = [f"gb82/photos/{name}.png" for name in ("dog", "flowers", "house", "mc1", "prudential", "sumac")]


def picture(path, target, stretch=(1, 1)):
    size = np.multiply((160, 144) if target == "gbc" else (256, 224), stretch).astype(int).tolist()
    return np.array(ImageOps.fit(Image.open(path).convert("RGB"), size, Image.LANCZOS))


def ours(image, target, **options):
    """Return the error and the CPU seconds, with the black backdrop that Rilden's figures have."""
    started, backdrop = time.process_time(), None if target == "gbc" else "#000"
    result = vividq.tiles(image, target=target, backdrop=backdrop, threads=1, **options)
    return result.score.mse, time.process_time() - started


def geometric_mean(rows):
    return np.exp(np.log(rows).mean(axis=0))
