"""Every constant of `shrink` that was chosen by measuring, with its formula or its reason."""

# What is kept exact.
PIXEL_ART_COLORS = 64  # A picture with no more keeps its pixels: pixel art, codes and plain charts.
MIN_GAIN = 0.15  # No pixel is changed to save less than this share of the exact file.
CELL_SHARE = 0.5  # A picture is made of cells if they hold this share of all but its commonest colour.
BLEED_SHARE = 1 / 16  # Of a palette, for the colours under alpha 0 around a texture that is replaced.

# Packing.
MARK_SHARE = 0.005  # An exact result is marked, so that the next run is quick, if that adds no more.
PACKING_SHARE = 0.1  # Compression is quick if tight compression would take more of a time limit.
# Tight compression of true colour takes longer than a search, so it is skipped if it would have to come in
# under this share of a quick estimate.
MIN_SHARE_OF_ESTIMATE = {"png": 0.55, "webp": 0.3, "gif": 0.0}
