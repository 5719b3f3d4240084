"""Plots side by side with fixed margins, so that nothing jumps as a slider moves."""

from matplotlib.axes import Axes

from ...show.charts.as_figure import Plot, legend

WIDTH, PANELS_HEIGHT = 10.8, 4.4  # inches, as are the margins below


def panels(*shares: float, below: float = 0) -> tuple[Plot, list[Axes]]:
    """A figure with a plot for each share of its width, and room for a legend below each.

    `below` is more room, under all of them.
    """
    figure = Plot((WIDTH, PANELS_HEIGHT + below))
    left, plots = 0.0, []
    for share in shares:
        width = WIDTH * share / sum(shares)
        plots.append(place(figure, left + 1.1, 1.1 + below, width - 1.35, PANELS_HEIGHT - 1.55))
        plots[-1].locator_params(nbins=5)
        left += width
    return figure, plots


def board(height: float) -> tuple[Plot, Axes]:
    """A blank figure to draw a diagram on, with coordinates in inches."""
    figure = Plot((WIDTH, height))
    ax = place(figure, 0, 0, WIDTH, height)
    ax.set(xlim=(0, WIDTH), ylim=(0, height))
    ax.set_axis_off()
    return figure, ax


def place(figure: Plot, left: float, bottom: float, width: float, height: float) -> Axes:
    """Add a plot at a position given in inches."""
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def legend_below(ax: Axes) -> None:
    """One row of legend under a plot made by `panels`, where it hides nothing."""
    drop = 0.62 / (ax.bbox.height / ax.figure.dpi)
    spacing = {"columnspacing": 1.1, "handlelength": 1.7, "handletextpad": 0.5}
    legend(ax, loc="upper center", bbox_to_anchor=(0.46, -drop), ncols=5, **spacing)
