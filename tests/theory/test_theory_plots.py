import io
import math

import numpy as np
import pytest
from scipy.special import expit

from lalpha_keras import theory
from lalpha_keras.errors import InputError
from lalpha_keras.losses.cpe import AlphaLoss, ShiftedLkLoss, VanillaLoss


def test_losses_and_their_gradients():
    figure = theory.plot_losses([VanillaLoss(), AlphaLoss(0.3)])
    loss, saturating, non_saturating = (axes.lines[0].get_data() for axes in figure.axes)
    assert loss[1] == pytest.approx(-np.log(loss[0]))
    assert saturating[1] == pytest.approx(expit(saturating[0]))
    assert non_saturating[1] == pytest.approx(expit(-non_saturating[0]))
    assert figure.axes[0].lines[1].get_label() == "AlphaLoss(alpha=0.3)"
    assert figure.axes[0].get_ylim()[1] < 10


def test_f_of_losses_and_of_functions():
    figure = theory.plot_f([ShiftedLkLoss(2), lambda u: -math.log(u), lambda u: u - 1])
    u = figure.axes[0].lines[0].get_xdata()
    curves = np.array([line.get_ydata() for line in figure.axes[0].lines])
    assert curves == pytest.approx(np.array([u**3 - u, -np.log(u), u - 1]))


def test_regions_are_shaded_and_render():
    figure = theory.plot_regions([(0.3, 1)])
    shades = [axes.collections[0].get_paths()[0] for axes in figure.axes]
    assert [shade.contains_point((3, 2.5)) for shade in shades] == [True, False]
    assert [shade.contains_point((3, 1)) for shade in shades] == [False, True]
    figure.savefig(image := io.BytesIO(), dpi=30)
    assert image.getvalue().startswith(b"\x89PNG")


def test_bad_curves_are_refused():
    with pytest.raises(InputError, match="at least one"):
        theory.plot_f([])
    with pytest.raises(InputError, match="a CPELoss"):
        theory.plot_losses([math.log])
