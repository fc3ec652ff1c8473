"""The chart of error against time."""

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter

import vividq


def draw_chart(points, path):
    """`points` maps (colours, quantiser) to (error, seconds)."""
    sizes = sorted({colors for colors, _ in points})
    figure = Figure(figsize=(4 * len(sizes), 3.8), layout="constrained")
    for axes, colors in zip(
        figure.subplots(1, len(sizes), sharey=True, squeeze=False)[0], sizes, strict=True
    ):
        here = {name: point for (k, name), point in points.items() if k == colors}
        least = min(error for error, _ in here.values())
        places = {name: (seconds, error / least - 1) for name, (error, seconds) in here.items()}
        axes.plot(
            *zip(*[places[name] for name in vividq.EFFORTS if name in places], strict=True),
            "o-",
            color="crimson",
        )
        for name, place in places.items():
            own = name in vividq.EFFORTS
            axes.plot(*place, "o", color="crimson" if own else "0.3")
            side = {"ha": "right", "xytext": (-3, 5)} if name == "faiss" else {"ha": "left", "xytext": (4, 5)}
            axes.annotate(
                f"vividq {name}" if own else name, place, textcoords="offset points", size=9, **side
            )
        axes.set(title=f"{colors} colours", xscale="log", xlabel="CPU seconds an image", xlim=(0.003, 100))
        axes.set_yscale("symlog", linthresh=0.001, linscale=0.4)
        axes.set_ylim(-0.0003, 3)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Error above the lowest")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=100)
