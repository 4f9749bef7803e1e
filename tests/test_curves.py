"""The picture of a run's learning curves."""

import math

import pytest
from matplotlib.figure import Figure
from PIL import Image

from lalpha_keras.runs.curves import save

PROTOCOLS = {"fid": {"features": "digits"}, "$own_{": {"features": "pixels"}}


@pytest.fixture
def draw(tmp_path, monkeypatch):
    """Returns each panel's title, with the points of its lines."""
    figures, write = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda x, path: figures.append(x) or write(x, path))

    def draw(*rows):
        history = [{"epoch": number, **row} for number, row in enumerate(rows, 1)]
        save(history, PROTOCOLS, tmp_path / "curves.png")
        with Image.open(tmp_path / "curves.png") as picture:
            assert picture.convert("L").getextrema() == (0, 255)
        return {x.get_title(): [y.get_xydata().tolist() for y in x.lines] for x in figures[-1].axes}

    return draw


def test_each_log_has_a_panel_with_its_finite_values(draw):
    same = {"g_loss": 2, "d_real": 1, "d_fake": -1, "penalty": 0}
    panels = draw(same | {"d_loss": 3, "fid": math.nan}, same | {"d_loss": math.inf, "fid": 9})
    assert panels == {
        "d_loss": [[[1, 3]]],
        "g_loss": [[[1, 2], [2, 2]]],
        "fid (digits)": [[[2, 9]]],
        "$own_{": [[]],
        "D's mean logits": [[[1, 1], [2, 1]], [[1, -1], [2, -1]]],
    }


@pytest.mark.parametrize("value", [math.nan, 0, -1e-9, 3e38])
def test_one_epoch_of_extreme_values_is_drawn(draw, value):
    panels = draw(dict.fromkeys(["d_loss", "g_loss", "fid", "penalty", "g_variety"], value))
    assert panels["fid (digits)"] == [[] if math.isnan(value) else [[1, value]]]
