"""The chart of docs/speed.md."""

from pathlib import Path

from benchmarks.timing import cpu


def draw_ratios(ratios: dict[str, tuple[float, float]], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 1.2 + 0.24 * len(ratios)), layout="constrained")
    panels = zip(figure.subplots(1, 2, sharey=True), ("Fit", "Predict 1,000 rows"), strict=True)
    for column, (axes, title) in enumerate(panels):
        bars = axes.barh(
            list(ratios), [pair[column] - 1 for pair in ratios.values()], left=1, color="#2f6fb5"
        )
        axes.bar_label(bars, [f"{pair[column]:.1f}x" for pair in ratios.values()], padding=3, fontsize=8)
        axes.set(
            xscale="log",
            title=title,
            xlim=(min(map(min, ratios.values())) / 2.5, 3 * max(map(max, ratios.values()))),
        )
        axes.set_xticks([1, 2, 5, 10, 20, 50, 100], ["1", "2", "5", "10", "20", "50", "100"])
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].invert_yaxis()
    figure.supxlabel(f"times faster than the fastest peer, on {cpu()}", fontsize=9)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
