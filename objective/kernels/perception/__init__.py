"""The inner loops of `shrink`: its metric, its distortion model and its lossy LZ parse."""
