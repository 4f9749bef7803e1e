"""Saving for losses and objectives, so that a new one needs no `get_config`."""

import inspect
from typing import Any, Self

import keras


class Serializable:
    """Registers each subclass with Keras, and saves an instance as its constructor's arguments."""

    _arguments: dict[str, Any]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        ours = cls.__module__.startswith("lalpha_keras.")
        keras.saving.register_keras_serializable("lalpha_keras" if ours else "Custom")(cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """Remember the arguments, by name."""
        self = super().__new__(cls)
        names = list(inspect.signature(cls.__init__).parameters)[1:]
        self._arguments = dict(zip(names, args, strict=False)) | kwargs
        return self

    def get_config(self) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return dict(self._arguments)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """Rebuild an instance from `get_config`."""
        restore = keras.saving.deserialize_keras_object
        return cls(**{name: restore(value) for name, value in config.items()})

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._arguments.items())
        return f"{type(self).__name__}({arguments})"
