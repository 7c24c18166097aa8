"""Rewrites a sentence-transformers model of the BERT family for CTranslate2, in 8 bits.

CTranslate2's own converter needs PyTorch, which is several times the size of all Teamsite.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from ctranslate2 import specs

from . import last_layer

FILES = (
    "model.safetensors",
    "tokenizer.json",
    "config.json",
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
)
_FAMILY = ("bert", "roberta", "xlm-roberta")
_MODULES = ("Transformer", "Pooling", "Normalize")


class Unsuitable(Exception):
    pass


def convert(source: Path, target: Path, name: str) -> None:
    if missing := [file for file in FILES[:3] if not (source / file).is_file()]:
        raise Unsuitable(f"It has no {missing[0]}")
    config, modules, pooling, limits, usage = (_json(source / file) for file in FILES[2:])
    if (
        config.get("model_type") not in _FAMILY
        or config.get("hidden_act") != "gelu"
        or config.get("position_embedding_type", "absolute") != "absolute"
        or not all(module["type"].endswith(_MODULES) for module in modules)
    ):
        raise Unsuitable("It is not a plain BERT or RoBERTa model")
    weights, layers = _weights(source / FILES[0]), config["num_hidden_layers"]
    if pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls":
        layers -= 1
        last = f"encoder.layer.{layers}."
        own: dict[str, Any] = {key.removeprefix(last): each for key, each in weights.items() if key.startswith(last)}
        np.savez(target / last_layer.FILE, heads=config["num_attention_heads"], epsilon=config["layer_norm_eps"], **own)
    spec = _spec(config, weights, layers)
    spec.validate()
    spec.optimize("int8")
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    # The E5 models need these prompts, but say so only in prose.
    prompts = usage.get("prompts") or ({"query": "query: ", "passage": "passage: "} if "e5-" in name.lower() else {})
    settings = {
        "most_tokens": min(limits.get("max_seq_length") or 512, config["max_position_embeddings"], 512),
        "query_prompt": prompts.get("query", ""),
        "passage_prompt": prompts.get("document") or prompts.get("passage", ""),
    }
    (target / "embedding.json").write_text(json.dumps(settings))


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _weights(path: Path) -> dict[str, np.ndarray]:
    weights = {}
    for name, tensor in safetensors.deserialize(path.read_bytes()):
        if tensor["dtype"] == "BF16":
            # numpy has no such type. It is the upper half of a float32.
            values = (np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16).view(np.float32)
        elif tensor["dtype"] in ("F16", "F32"):
            values = np.frombuffer(tensor["data"], "<f2" if tensor["dtype"] == "F16" else "<f4").astype(np.float32)
        else:
            continue
        weights[name.removeprefix("bert.").removeprefix("roberta.")] = values.reshape(tensor["shape"])
    return weights


def _spec(config: dict[str, Any], weights: dict[str, np.ndarray], layers: int) -> specs.TransformerEncoderModelSpec:
    def linear(spec: Any, *names: str) -> None:
        spec.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
        spec.bias = np.concatenate([weights[f"{name}.bias"] for name in names])

    def norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]

    encoder = specs.TransformerEncoderSpec(
        layers,
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = vocabulary = weights["embeddings.word_embeddings.weight"]
    # RoBERTa counts positions from after its padding token. Every token is of the first type.
    positions = weights["embeddings.position_embeddings.weight"]
    first = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    encoder.position_encodings.encodings = positions[first:] + weights["embeddings.token_type_embeddings.weight"][0]
    norm(encoder.layernorm_embedding, "embeddings")
    for number, layer in enumerate(encoder.layer):
        at, attention = f"encoder.layer.{number}", layer.self_attention
        linear(attention.linear[0], *(f"{at}.attention.self.{part}" for part in ("query", "key", "value")))
        linear(attention.linear[1], f"{at}.attention.output.dense")
        norm(attention.layer_norm, f"{at}.attention.output")
        linear(layer.ffn.linear_0, f"{at}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{at}.output.dense")
        norm(layer.ffn.layer_norm, f"{at}.output")
    spec = specs.TransformerEncoderModelSpec(encoder)
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    # It must have a vocabulary, though it is only ever given ids.
    spec.register_vocabulary([str(number) for number in range(len(vocabulary))])
    spec.config.unk_token = "0"
    return spec
