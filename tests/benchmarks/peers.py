"""Other quantisers with their default settings, each from a uint8 array to a uint8 array."""

import faiss
import numpy as np


def faiss_kmeans(image, colors):
    faiss.omp_set_num_threads(1)
    points = image.reshape(-1, 3).astype(np.float32)
    kmeans = faiss.Kmeans(3, colors)
    kmeans.train(points)
    _, labels = kmeans.index.search(points, 1)
    return np.rint(kmeans.centroids).astype(np.uint8).take(labels[:, 0], axis=0).reshape(image.shape)
