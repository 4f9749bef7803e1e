"""Networks whose discriminator reads a frozen ResNet's features, after Sauer et al. (2021).

Those features already tell shapes and textures apart, so the generator has useful gradients
from the first step. On their own they lead to a few kinds of picture, with fine stripes of colour
that the ResNet does not see. A head on the pixels prevents both.
"""

import math
from typing import Any

from lalpha_keras import devices, parts
from lalpha_keras.architectures import conditioning
from lalpha_keras.architectures.architecture import Architecture, Pair, Plan, Request
from lalpha_keras.architectures.initializers import Initializers, Layers, Shape, keras, layers
from lalpha_keras.errors import require

np, resnet = parts.Later("numpy"), parts.Later("lalpha_keras.pretrained.resnet")
LATENT_SIZE = 64
_STAGES = 3
_LEAST_LARGE = 48  # From this side on, the ResNet sees 96 pixels, not 64, and batches are smaller.


class Projected(Architecture):
    """For gray, colour or RGBA images of 8 to 256 pixels, square or not."""

    width, is_pretrained = 32, True
    earlier = ("gen_optimizer", "adam"), ("architecture", "tuned")

    def protocol(self, shape: Shape) -> dict[str, Any]:
        """Return the defaults of the settings that train it."""
        batch = 10 if _is_large(shape) else 16
        on_a_cpu = {"width": self.width, "batch_size": batch, "precision": "mixed_bfloat16"}
        return {
            **{"gen_lr": 1e-3, "dis_lr": 1.2e-3, "beta_1": 0.0, "beta_2": 0.99, "epsilon": 1e-7},
            **{"gen_optimizer": "muon", "update": "simultaneous"},
            **{"average": 0.998, "augment": "translation"},
            **{"metrics": "fid,memorisation", "max_copies": 0.03},
            **{"features": "dinov2", "score_at_end": False},
            **({"width": 64, "batch_size": 64} if devices.has_gpu() else on_a_cpu),
        }

    def plan(self, count: int, shape: Shape) -> Plan:
        """Return what takes 25 minutes on a CPU; less for few images, which are soon copied."""
        cost = max(1, 0.75 + 0.25 * (_side(shape) / 64) ** 2)
        steps = 60_000 if devices.has_gpu() else 17_000 / cost
        share = min(max(count / 400, 0.25), 1)
        samples = round(1000 * share)
        return Plan(round(steps * share), scorings=4, samples=samples, minutes=25 * share)

    def build(self, request: Request) -> Pair:
        """Return new networks."""
        shape = request.shape
        fits = len(shape) == 3 and 8 <= max(shape[:2]) <= 256 and shape[2] in (1, 3, 4)
        expected = "(height, width, 1, 3 or 4 channels), with a longer side of 8 to 256"
        require(fits, "The shape for the projected networks", shape, expected)
        init = Initializers(request.seed)
        stack = _generator(init, shape, request.width or self.width, request.classes)
        generator = conditioning.generator(
            request.latent_size or LATENT_SIZE, stack, request.classes
        )
        return generator, _discriminator(init, request)


def _side(shape: Shape) -> float:
    """Return the side of a square with as many pixels."""
    return math.sqrt(math.prod(shape[:2]))


def _is_large(shape: Shape) -> bool:
    return _side(shape) >= _LEAST_LARGE


def _generator(init: Initializers, shape: Shape, width: int, classes: int) -> Layers:
    """Return layers that double a grid's sides by repeating pixels, and convolve each time.

    Transposed convolutions would leave a checkerboard. A level of 32 pixels has `width` channels,
    and the others in inverse proportion to their side, so that all take about the same time.
    """
    *size, channels = shape
    levels = max(1, int(math.log2(_side(shape) / 3.5)))
    grid = [math.ceil(x / 2**levels) for x in size]
    widths = [
        8 * max(1, round(width * min(4 / _side(tuple(grid)) / 2**level, 1)))
        for level in range(levels + 1)
    ]
    units = math.prod(grid) * widths[0]
    # A label's weights would outgrow the latents', and leave one picture for each class.
    bounded = {"kernel_constraint": keras.constraints.UnitNorm(1)} if classes else {}
    stack = [layers.Dense(units, use_bias=False, kernel_initializer=init.glorot(), **bounded)]
    stack += [layers.Reshape((*grid, widths[0])), *_activation()]
    for filters in widths[1:]:
        stack += [layers.UpSampling2D(), _convolution(init, filters, 3), *_activation()]
    stack += [_convolution(init, channels, 3, use_bias=True), _filter(channels, 1 / 2, 1 / 8)]
    overhang = [cells * 2**levels - x for cells, x in zip(grid, size, strict=True)]
    stack += [layers.Cropping2D([(x // 2, x - x // 2) for x in overhang])] * any(overhang)
    return [*stack, layers.Activation("tanh")]


def _discriminator(init: Initializers, request: Request) -> Any:
    """Return a model with a head on the pixels, and one on each of the ResNet's stages."""
    shape, classes = request.shape, request.classes
    images, labels = keras.Input(shape), keras.Input((classes,)) if classes else None
    zoom = (96 if _is_large(shape) else 64) / _side(shape)
    size = tuple(16 * max(1, round(x * zoom / 16)) for x in shape[:2])
    features = resnet.ResNet.pretrained(_STAGES, size, request.pretrained)(images)
    # Kernels that no BatchNorm follows would grow, until one head drowned out the others.
    bounded = {"use_bias": True, "kernel_constraint": keras.constraints.UnitNorm([0, 1, 2])}

    def head(x: Any, stack: Layers, size: Any) -> Any:
        last = _convolution(init, 1 + classes, size, padding="valid", **bounded)
        outputs = keras.Sequential([keras.Input(x.shape[1:]), *stack, last])(x)
        return conditioning.projected(outputs, labels) if classes else outputs

    stack = [_filter(shape[2], 1, 3, detail=3)]
    sides, filters = shape[:2], max(8, 8 * round(128 / _side(shape)))
    while math.prod(sides) > 6**2:
        stack += [_convolution(init, min(filters, 128), 4, 2, **bounded), layers.LeakyReLU(0.2)]
        sides, filters = tuple(math.ceil(x / 2) for x in sides), 2 * filters
    heads = [head(images, stack, sides)]
    window = [min(3, x) for x in features[-1].shape[1:3]]
    for x, filters, patch in zip(features, (64, 64, 128), (4, 2, 1), strict=True):
        stack = [_convolution(init, filters, patch, patch), *_activation()]
        heads.append(head(x, stack, window))
    return keras.Model([images, labels] if classes else images, heads, name="discriminator")


def _convolution(init: Initializers, filters: int, size: Any, stride: int = 1, **more: Any) -> Any:
    usual = {"padding": "same", "use_bias": False, "kernel_initializer": init.glorot()}
    return layers.Conv2D(filters, size, stride, **usual | more)


def _filter(channels: int, brightness: float, colour: float, detail: float = 0) -> Any:
    """Return a frozen layer that scales brightness and colour apart, and adds so much detail.

    Pictures vary far less in colour than in brightness, and little from one pixel to the next. So
    the generator's colours are damped, and the discriminator sees both kinds of change enlarged.
    """
    gray = np.eye(channels)  # Opacity counts as a brightness of its own.
    gray[:3, :3] = 1 / min(channels, 3)
    point = np.pad([[1.0]], 1 if detail else 0)
    taps = point + detail * (point - point.mean())
    kernel = np.multiply.outer(taps, brightness * gray + colour * (np.eye(channels) - gray))
    fixed = {"kernel_initializer": keras.initializers.Constant(kernel.tolist()), "trainable": False}
    return layers.Conv2D(channels, len(taps), padding="same", use_bias=False, **fixed)


def _activation() -> Layers:
    return [layers.BatchNormalization(), layers.LeakyReLU(0.2)]


ENTRIES = {"projected": Projected()}
