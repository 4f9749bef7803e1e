"""What an architecture is: a way to build both networks, and the protocol that trains them."""

import abc
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from lalpha_keras import parts
from lalpha_keras.architectures import conditioning
from lalpha_keras.architectures.initializers import Initializers, Layers, Shape, keras
from lalpha_keras.errors import require

type Pair = tuple[Any, Any]  # The generator and the discriminator.
type Units = tuple[Any, Any]  # The mean and the spread of each coordinate of points.
L_ALPHA_PROTOCOL = {
    **{"gen_lr": 2e-4, "dis_lr": 2e-4, "beta_1": 0.5, "beta_2": 0.999, "epsilon": 1e-7},
    **{"batch_size": 100, "update": "simultaneous"},
}


@dataclasses.dataclass(frozen=True)
class Request:
    """What the networks are for, and what the user chose of them; see `networks.build`."""

    shape: Shape
    classes: int = 0
    latent_size: int | None = None
    width: int | None = None
    seed: int | None = None
    units: Units | None = None
    data: Any = None
    pretrained: Any = None

    def scalings(self) -> tuple[Layers, Layers]:
        """Return the layers, if any, that put units on G's points and take them off D's."""
        if self.units is None:
            return [], []
        mean, spread = self.units
        inverse = (spread > 0) / (spread + (spread == 0))
        on, off = (
            keras.layers.Rescaling(scale.tolist(), offset.tolist(), dtype="float32")
            for scale, offset in [(spread, mean), (inverse, -mean * inverse)]
        )
        return [on], [off]


class Plan(NamedTuple):
    """How long to train, and how to score on the way.

    Attributes:
        steps: The generator's updates.
        scorings: How often to score, at even intervals.
        samples: How many samples each scoring takes.
        minutes: About how long the steps take, so that a shorter budget is scored more often.
    """

    steps: int
    scorings: int
    samples: int
    minutes: float


class Architecture(abc.ABC):
    """Builds a generator and a discriminator.

    Attributes:
        width: The default of `--width`, or None if that means nothing here.
        applies_units: Whether `build` puts `Request.scalings` in. If not, they are put around.
        is_pretrained: Whether `build` reads weights, from `Request.pretrained` if that is given.
        earlier: Each setting, with its value, that gives what was once the default where this is
            now. A run that began with that goes on with it.
    """

    width: int | None = None
    applies_units = is_pretrained = False
    earlier: tuple[tuple[str, Any], ...] = ()

    @abc.abstractmethod
    def build(self, request: Request) -> Pair:
        """Return new networks, or refuse a shape that they do not suit."""

    def protocol(self, shape: Shape) -> dict[str, Any]:
        """Return the defaults of the settings that train it: by default the L_α-GAN paper's."""
        return dict(L_ALPHA_PROTOCOL)

    def plan(self, count: int, shape: Shape) -> Plan | None:
        """Return the length of a run on so many examples, or None to leave it to the data set."""
        return None


@dataclasses.dataclass(frozen=True)
class Stacks(Architecture):
    """Two stacks of layers, which can be made conditional.

    Attributes:
        layers: From initialisers, a shape and any width, to the latent size and both stacks.
        width: See `Architecture`.
        changes: Where its protocol departs from the L_α-GAN paper's, or a function of the shape
            that says so.
    """

    layers: Callable[..., tuple[int, Layers, Layers]]
    width: int | None = None
    changes: Mapping[str, Any] | Callable[[Shape], Mapping[str, Any]] | None = None
    applies_units = True

    def protocol(self, shape: Shape) -> dict[str, Any]:
        """Return the defaults of the settings that train it."""
        changes = self.changes(shape) if callable(self.changes) else self.changes
        return {**L_ALPHA_PROTOCOL, **(changes or {})}

    def build(self, request: Request) -> Pair:
        """Return new networks."""
        width = [request.width or self.width] if self.width else []
        size, g_layers, d_layers = self.layers(Initializers(request.seed), request.shape, *width)
        size, (on, off) = request.latent_size or size, request.scalings()
        g_layers, d_layers = g_layers + on, off + d_layers
        return (
            conditioning.generator(size, g_layers, request.classes),
            conditioning.discriminator(request.shape, d_layers, request.classes),
        )


@dataclasses.dataclass(frozen=True)
class _Function(Architecture):
    """A user's `function(shape, classes, *arguments)`, which returns both networks."""

    spec: parts.Spec

    def build(self, request: Request) -> Pair:
        require(
            request.latent_size is None, "latent_size", request.latent_size, "left to your function"
        )
        return self.spec.result(request.shape, request.classes)


def own(spec: parts.Spec) -> Architecture:
    """Return a user's architecture, which is a function or a subclass of `Architecture`."""
    is_class = isinstance(spec.definition(), type)
    return spec.instance(Architecture) if is_class else _Function(spec)
