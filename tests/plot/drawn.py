"""Read back what a plot drew."""


def lines(ax):
    """Each labelled line's points as (x, y), by its label."""
    return {line.get_label(): line.get_xydata().T for line in ax.lines if line.get_label()[0] != "_"}


def sizes(ax):
    """The places along the top, and the number printed at each."""
    [top] = ax.child_axes
    ax.figure.canvas.draw()
    return top.get_xticks(), [int(label.get_text().replace(",", "")) for label in top.get_xticklabels()]
