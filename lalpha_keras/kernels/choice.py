"""Choose how to do a convolution, from its shape alone, so that runs repeat exactly."""

import functools
import itertools

from lalpha_keras.kernels import winograd
from lalpha_keras.kernels.convolution import BatchLast, Patches, Winograd, patches_for
from lalpha_keras.kernels.geometry import Axis, Tiling

# Writing a number to memory and reading it back takes about as long as this many products.
_MEMORY_COST = 30
# With its gradients, a stock kernel takes this much longer than matrix products of the same size.
_STOCK_COST = 1.3
# Stock kernels fill vector registers with channels, and waste them on so few.
_THIN_CHANNELS = 4
# Under XLA, `BatchLast` wins up to this many channels.
_NARROW_CHANNELS = 32
# On so few pixels in a batch, stock kernels spend most of their time rearranging the weights.
_FEW_PIXELS = 256
_LARGEST_TILE = 8
# With bfloat16's eight bits, rounding errors may grow no more than this.
_MOST_GROWTH = 4
# The windows' indices are int32, and their copies of the image take memory.
_MOST_WINDOW_VALUES = 2**28


@functools.cache
def choose(
    rows: Axis,
    columns: Axis,
    channels: tuple[int, int],
    batch: int,
    inside_xla: bool,
    in_bfloat16: bool = False,
    is_fixed: bool = False,
) -> Winograd | Patches | BatchLast | None:
    """Return the cheapest way for these (fine, coarse) channels, or None for the stock kernel.

    XLA's own convolutions have slow gradients on a CPU, so under XLA they are the last resort.
    """
    patch_values = batch * rows.coarse * columns.coarse * rows.kernel * columns.kernel * channels[0]
    patches_fit = patch_values <= _MOST_WINDOW_VALUES
    if patches_fit and inside_xla and max(channels) <= _NARROW_CHANNELS:
        return BatchLast(rows, columns)
    is_apart = all(axis.stride >= max(axis.kernel, 2) for axis in (rows, columns))
    # If both sides are thin, copying the patches alone takes longer than the stock kernel.
    if patches_fit and (is_apart or channels[0] <= _THIN_CHANNELS < channels[1]):
        return patches_for(rows, columns)

    cost = functools.partial(_cost, channels, batch, is_fixed)
    tiles_fit = batch * rows.fine * columns.fine * max(channels) <= _MOST_WINDOW_VALUES
    tiles_fit &= rows.kernel * columns.kernel > 1  # With one tap, tiles save nothing.
    for pair in sorted(itertools.product(_tilings(rows), _tilings(columns)), key=cost):
        if not tiles_fit or cost(pair) >= _STOCK_COST * patch_values * channels[1]:
            break
        if not in_bfloat16 or winograd.error_growth(*(x.tile for x in pair)) <= _MOST_GROWTH:
            return Winograd(*pair)
    is_brief = batch * rows.coarse * columns.coarse <= _FEW_PIXELS
    is_lone = batch == 1 and not is_fixed  # See `lone`.
    gains = inside_xla or is_brief or is_lone
    return patches_for(rows, columns) if patches_fit and gains else None


def _tilings(axis: Axis) -> list[Tiling]:
    sizes = range(1, min(axis.coarse, _LARGEST_TILE) + 1)
    return [Tiling(axis, size, lead) for size in sizes for lead in range(axis.stride)]


def _cost(
    channels: tuple[int, int], batch: int, is_fixed: bool, tilings: tuple[Tiling, Tiling]
) -> float:
    """Estimate a third of a forward and backward pass of `Winograd`, in multiplications."""
    rows, columns = tilings
    down, across = rows.tile, columns.tile
    products = winograd.product_count(down, across)
    fine, coarse = channels[0] * rows.axis.stride * columns.axis.stride, channels[1]

    def transform(places: int) -> float:
        # Each transform runs twice in training, and the products three times.
        moved = (places + products) * _MEMORY_COST
        return (moved / 2 if down.is_real and across.is_real else moved + places * products) * 2 / 3

    per_tile = (
        products * fine * coarse
        + transform(len(down.window) * len(across.window)) * fine
        + transform(down.outputs * across.outputs) * coarse
    )
    # A kernel that is fixed is transformed only once, and then just read.
    per_weight = (
        _MEMORY_COST / 2 if is_fixed else rows.axis.kernel * columns.axis.kernel + _MEMORY_COST
    )
    per_kernel = products * fine * coarse * per_weight
    return batch * rows.count * columns.count * per_tile + per_kernel
