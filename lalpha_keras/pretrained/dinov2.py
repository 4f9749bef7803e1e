"""DINOv2-small (Oquab et al., 2024), a vision transformer that was trained without labels."""

from collections.abc import Callable
from typing import Any

from keras import ops

from lalpha_keras.pretrained import resizing
from lalpha_keras.pretrained.weights import IMAGENET_MEAN, IMAGENET_SPREAD, Published, Weights

WEIGHTS = Published(
    "facebook/dinov2-small",
    ("embeddings.position_embeddings", 223),
    "Name a copy of it as `features='FILE'`, or use `features='digits'`, which needs no download.",
)
INPUT, FLOPS = (112, 112, 3), 2.7e9
_PATCH, _GRID, _WIDTH, _HEADS, _BLOCKS = 14, 8, 384, 6, 12


def build(weights: Weights) -> Callable[[Any], Any]:
    """Return the function from 112x112x3 in [-1, 1] to the class token's 384 features."""
    tensors = {x: ops.convert_to_tensor(y.T if y.ndim == 2 else y) for x, y in weights.items()}
    stored = weights["embeddings.position_embeddings"][0]
    finer = ops.convert_to_tensor(stored[1:].T.reshape(_WIDTH, 37, 37, 1))
    grid = ops.transpose(
        resizing.resized(finer, (_GRID, _GRID), resizing.cubic, False), (3, 1, 2, 0)
    )
    first = stored[:1] + weights["embeddings.cls_token"]
    projection = "embeddings.patch_embeddings.projection"
    kernel = weights[f"{projection}.weight"].transpose(2, 3, 1, 0)

    def dense(x: Any, name: str) -> Any:
        return ops.matmul(x, tensors[f"{name}.weight"]) + tensors[f"{name}.bias"]

    def normalize(x: Any, name: str) -> Any:
        centred = x - ops.mean(x, -1, keepdims=True)
        scale = ops.rsqrt(ops.mean(ops.square(centred), -1, keepdims=True) + 1e-6)
        return centred * scale * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    def block(x: Any, at: str, count: int) -> Any:
        y = normalize(x, f"{at}.norm1")
        query, key, value = (
            ops.transpose(
                ops.reshape(dense(y, f"{at}.attention.attention.{name}"), (count, -1, _HEADS, 64)),
                (0, 2, 1, 3),
            )
            for name in ("query", "key", "value")
        )
        attention = ops.softmax(ops.einsum("bhqd,bhkd->bhqk", query, key) / 8)
        y = ops.reshape(ops.transpose(ops.matmul(attention, value), (0, 2, 1, 3)), (-1, _WIDTH))
        x += dense(y, f"{at}.attention.output.dense") * tensors[f"{at}.layer_scale1.lambda1"]
        y = ops.gelu(dense(normalize(x, f"{at}.norm2"), f"{at}.mlp.fc1"), approximate=False)
        return x + dense(y, f"{at}.mlp.fc2") * tensors[f"{at}.layer_scale2.lambda1"]

    def features(images: Any) -> Any:
        count = images.shape[0]
        images = (images - IMAGENET_MEAN) / IMAGENET_SPREAD
        patches = ops.conv(images, kernel, _PATCH) + weights[f"{projection}.bias"]
        tokens = [ops.tile(first, (count, 1, 1)), ops.reshape(patches + grid, (count, -1, _WIDTH))]
        x = ops.reshape(ops.concatenate(tokens, 1), (-1, _WIDTH))
        for number in range(_BLOCKS):
            x = block(x, f"encoder.layer.{number}", count)
        return normalize(x[:: _GRID**2 + 1], "layernorm")

    return features


def resize(images: Any, size: list[int]) -> Any:
    """Bring images to the network's size, bicubically, with antialiasing if that shrinks them."""
    return ops.clip(resizing.resized(images, size, resizing.cubic), -1, 1)
