"""The last layer of a model whose vector is that of its first token.

CTranslate2 would run it for every token. For one it costs next to nothing, which saves a sixth of a six-layer model.
"""

import math
from collections.abc import Mapping

import numpy as np

FILE = "last_layer.npz"


def first_token(tokens: np.ndarray, layer: Mapping[str, np.ndarray]) -> np.ndarray:
    """`tokens` come from the layer before. `layer` has the weights under BERT's names, `heads` and `epsilon`."""

    def dense(name: str, given: np.ndarray) -> np.ndarray:
        return layer[f"{name}.weight"] @ given + layer[f"{name}.bias"]

    def output(name: str, given: np.ndarray, residual: np.ndarray) -> np.ndarray:
        total = dense(f"{name}.dense", given) + residual
        normal = (total - total.mean()) / math.sqrt(total.var() + layer["epsilon"])
        return normal * layer[f"{name}.LayerNorm.weight"] + layer[f"{name}.LayerNorm.bias"]

    by_head = (int(layer["heads"]), -1, tokens.shape[1])
    keys, values = (layer[f"attention.self.{name}.weight"].reshape(by_head) for name in ("key", "value"))
    query = dense("attention.self.query", tokens[0]).reshape(len(keys), 1, -1)
    # In this order of multiplying, no token needs a key or a value of its own.
    scores = query @ keys @ tokens.T / math.sqrt(query.shape[-1])
    attention = np.exp(scores - scores.max(axis=-1, keepdims=True))
    mixed = attention / attention.sum(axis=-1, keepdims=True) @ tokens
    attended = output("attention.output", (mixed @ values.mT).ravel() + layer["attention.self.value.bias"], tokens[0])
    inner = dense("intermediate.dense", attended)
    erf = np.fromiter(map(math.erf, (inner / math.sqrt(2)).tolist()), np.float32)
    return output("output", inner * (1 + erf) / 2, attended)
