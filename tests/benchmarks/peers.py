"""Other quantisers with their default settings, each from a uint8 array to a uint8 array."""

import faiss
import imagequant
import numpy as np
from PIL import Image
from sklearn.cluster import KMeans


def faiss_kmeans(image, colors):
    faiss.omp_set_num_threads(1)
    points = image.reshape(-1, 3).astype(np.float32)
    kmeans = faiss.Kmeans(3, colors)
    kmeans.train(points)
    _, labels = kmeans.index.search(points, 1)
    return np.rint(kmeans.centroids).astype(np.uint8).take(labels[:, 0], axis=0).reshape(image.shape)


def libimagequant(image, colors):
    """Through the raw interface: the wrapper for Pillow images spends longer copying than quantising."""
    rgba, (height, width) = Image.fromarray(image).convert("RGBA").tobytes(), image.shape[:2]
    labels, palette = imagequant.quantize_raw_rgba_bytes(
        rgba, width, height, dithering_level=0, max_colors=colors
    )
    colors = np.array(palette, np.uint8).reshape(-1, 4)[:, :3].copy()
    return colors.take(np.frombuffer(labels, np.uint8), axis=0).reshape(image.shape)


def pillow_median_cut(image, colors):
    return np.array(Image.fromarray(image).quantize(colors, dither=Image.Dither.NONE).convert("RGB"))


def sklearn_kmeans(image, colors, starts=1):
    kmeans = KMeans(colors, n_init=starts, random_state=0).fit(image.reshape(-1, image.shape[-1]))
    return np.rint(kmeans.cluster_centers_).astype(np.uint8)[kmeans.labels_].reshape(image.shape)


BY_NAME = {
    "faiss": faiss_kmeans,
    "libimagequant": libimagequant,
    "Pillow": pillow_median_cut,
    "scikit-learn": sklearn_kmeans,
}
