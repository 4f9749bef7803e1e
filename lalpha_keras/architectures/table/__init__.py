"""Networks for the rows of a table, which start from a mixture that is fitted to the table."""

from typing import Any

from lalpha_keras import parts
from lalpha_keras.architectures.architecture import Architecture, Pair, Request
from lalpha_keras.architectures.initializers import Shape
from lalpha_keras.errors import require

_networks, _start = (parts.Later(f"{__name__}.{name}") for name in ("networks", "start"))


class Table(Architecture):
    """Two perceptrons between layers that hold what was fitted, and never train."""

    width, applies_units, earlier = 96, True, (("architecture", "ring"),)

    def build(self, request: Request) -> Pair:
        """Return new networks for the request's data."""
        shape, data = request.shape, request.data
        require(
            len(shape) == 1, "The shape for the table networks", shape, "that of a row, as (5,)"
        )
        found = data and data.images.shape[1:]
        require(found == shape, "The shape of the rows in data", found, f"{shape}, to start from")
        size, least = request.latent_size or shape[0] + 1, shape[0] + 1
        require(size >= least, "latent_size", size, f"at least {least}, one more than the columns")
        has_labels = data.labels is not None or not request.classes
        require(has_labels, "The labels of data", None, "given, since there are classes")
        fitted = _start.fit(data.images, data.labels, request.classes)
        return _networks.pair(fitted, request, size, request.width or self.width)

    def protocol(self, shape: Shape) -> dict[str, Any]:
        """Return the defaults of the settings that train it."""
        return {
            **{"gen_lr": 5e-4, "dis_lr": 4e-3, "beta_1": 0.5, "beta_2": 0.99, "epsilon": 1e-7},
            **{"batch_size": 128, "update": "simultaneous", "average": 0.998},
            **{"gp": True, "gp_coef": 0.05},
            **{"steps_per_epoch": 500, "n_epochs": 10, "eval_every": 1},
            "metrics": "table_error,spread_error,correlation_error,detection,memorisation",
            "num_images": 20_000,
        }


ENTRIES = {"table": Table()}
