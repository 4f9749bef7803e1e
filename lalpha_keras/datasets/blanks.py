"""Refuse data that shows nothing."""

import numpy as np

from lalpha_keras.errors import InputError
from lalpha_keras.pixels import has_alpha

_FAINT = 2  # Levels of 255 that the eye does not tell apart.


def require_shapes(source: object, images: np.ndarray, colours: tuple[int, ...] = ()) -> None:
    """Refuse images that are all one flat colour: one of these grays or, by default, any.

    Images that are all invisible are refused too.
    """
    if images.ndim < 4:
        return
    if has_alpha(images.shape) and all(image[..., 3].max() <= _FAINT for image in images):
        raise InputError(
            f"Every image of {source} is fully transparent, so there is nothing to learn. Its "
            "fourth channel was taken as opacity, with white as opaque; if it is not, remove it."
        )
    colour = images[0, 0, 0].astype(np.int16)
    if colours and not any((colour[:3] == gray).all() for gray in colours):
        return
    if any(np.abs(image - colour).max() > _FAINT for image in images):
        return
    raise InputError(
        f"Every image of {source} is blank, so there is nothing to learn. If its shapes are faint, "
        "state the values of black and white with `value_range`; if they are in the alpha "
        "channel, pass `channels=4`."
    )
