"""Turn a float checkpoint into the int8 file that is built into the program."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

Tensor = NDArray[Any]
Tensors = dict[str, Tensor]

# Seven bits: x86 kernels without VNNI saturate on eight.
LIMIT = 63
# Queries are stored already divided by the square root of a head's width.
QUERY_SCALE = 64**-0.5


def quantise(name: str, weight: Tensor, bias: Tensor) -> Tensors:
    """A layer with one scale for each output. A convolution's taps are laid side by side."""
    rows = weight.transpose(0, 2, 1).reshape(len(weight), -1) if weight.ndim == 3 else weight
    scales = np.maximum(np.abs(rows).max(1) / LIMIT, 1e-12)
    whole = np.round(rows / scales[:, None]).astype(np.int8)
    return {f"{name}.weight": np.ascontiguousarray(whole), f"{name}.scales": scales, f"{name}.bias": bias}


def export(checkpoint: Tensors) -> Tensors:
    """Keys and values become one layer, `kv_proj`."""
    floats = {name: tensor.astype(np.float32) for name, tensor in checkpoint.items()}
    for name in [name for name in floats if name.endswith("k_proj.weight")]:
        prefix = name.removesuffix("k_proj.weight")
        value_bias = floats.pop(f"{prefix}v_proj.bias")
        floats[f"{prefix}kv_proj.weight"] = np.concatenate([floats.pop(name), floats.pop(f"{prefix}v_proj.weight")])
        floats[f"{prefix}kv_proj.bias"] = np.concatenate([np.zeros_like(value_bias), value_bias])
        for part in ("weight", "bias"):
            floats[f"{prefix}q_proj.{part}"] *= QUERY_SCALE
    tensors = dict(floats)
    for name, weight in floats.items():
        if name.endswith(".weight") and weight.ndim > 1:
            layer = name.removesuffix(".weight")
            tensors |= quantise(layer, weight, floats[f"{layer}.bias"])
    return tensors


def restore(path: Path) -> Tensors:
    """The float checkpoint that an exported file stands for."""
    tensors: Tensors = load_file(path)
    for layer in [name.removesuffix(".scales") for name in tensors if name.endswith(".scales")]:
        weight = tensors.pop(f"{layer}.weight") * tensors.pop(f"{layer}.scales")[:, None]
        if layer.startswith("conv"):
            weight = weight.reshape(len(weight), 3, -1).transpose(0, 2, 1).copy()
        if layer.endswith("q_proj"):
            weight, tensors[f"{layer}.bias"] = weight / QUERY_SCALE, tensors[f"{layer}.bias"] / QUERY_SCALE
        if layer.endswith("kv_proj"):
            prefix = layer.removesuffix("kv_proj")
            tensors[f"{prefix}k_proj.weight"], tensors[f"{prefix}v_proj.weight"] = np.split(weight, 2)
            tensors[f"{prefix}v_proj.bias"] = np.split(tensors.pop(f"{layer}.bias"), 2)[1]
        else:
            tensors[f"{layer}.weight"] = weight
    return tensors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="float weights, as training writes them")
    parser.add_argument("out", type=Path, help="such as models/acoustic-tiny.safetensors")
    arguments = parser.parse_args()
    save_file(export(load_file(arguments.checkpoint)), arguments.out)


if __name__ == "__main__":
    main()
