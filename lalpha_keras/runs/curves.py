"""Draw a run's learning curves."""

from typing import Any

import numpy as np

from lalpha_keras import files


def label(name: str, protocol: dict[str, Any]) -> str:
    """Return a score's name for people: a Fréchet distance always says what it was taken on."""
    return f"{name} ({protocol['features']})" if name.endswith("fid") else name


def save(
    history: list[dict[str, float]], protocols: dict[str, dict[str, Any]], path: files.PathLike
) -> None:
    """Write a picture with a panel for each loss and each score."""
    from matplotlib.figure import Figure

    titles = {"d_loss": "d_loss", "g_loss": "g_loss"}
    titles |= {name: label(name, protocol) for name, protocol in protocols.items()}
    figure = Figure(figsize=(3.2 * len(titles), 3), dpi=90, layout="tight")
    for axes, (name, title) in zip(figure.subplots(1, len(titles)), titles.items(), strict=True):
        points = np.array([(row["epoch"], row[name]) for row in history])
        axes.plot(*points[np.isfinite(points[:, 1])].T, marker=".", markersize=4)
        axes.set(title=title, xlabel="epoch")
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        axes.grid(alpha=0.3)
        if name.endswith("fid"):
            axes.set_ylim(bottom=0)
    with files.replacing(path) as draft:
        figure.savefig(draft)
