"""Packed clips: the folders that `corpus` and `speak` write and `train` reads.

A folder holds numbered shards. Each is a safetensors file with the samples of its clips end to end, and their index
as JSON in its metadata. Training then starts without decoding a hundred thousand small files.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from .audio import RATE, Samples
from .cli import InputError

PEAK = 24_000  # of every clip, in 16-bit steps
LONGEST_SPEECH = 24 * RATE  # samples: even slowed down, a clip must fit in a training window
SHARD_SAMPLES = 15 * 60 * RATE
HOUR = 3600 * RATE  # samples

NOISE = "noise"  # the pool of all sound that is not speech


@dataclass(frozen=True)
class Clip:
    pool: str  # NOISE, or a language and a kind: "en/recorded", "en/untranscribed", "en/held-out" or "en/synthetic"
    samples: NDArray[np.int16]
    units: list[int]  # empty for noise and for untranscribed speech


def normalise(samples: Samples) -> NDArray[np.int16]:
    """Scales sound, which must not be silent, to PEAK."""
    scaled: NDArray[np.int16] = np.round(samples * (PEAK / np.abs(samples).max())).astype(np.int16)
    return scaled


def write(clips: Iterable[Clip], folder: Path) -> None:
    """Packs the clips into `folder`, and prints how much each pool got."""
    folder.mkdir(parents=True, exist_ok=True)
    totals: dict[str, int] = {}
    for number, shard in enumerate(_shards(clips)):
        index = [{"pool": clip.pool, "length": len(clip.samples), "units": clip.units} for clip in shard]
        samples = np.concatenate([clip.samples for clip in shard])
        save_file({"samples": samples}, folder / f"{number:04}.safetensors", {"clips": json.dumps(index)})
        for clip in shard:
            totals[clip.pool] = totals.get(clip.pool, 0) + len(clip.samples)
        print(f"shard {number}: {describe(totals)} so far", flush=True)
    if not totals:
        raise InputError("found no usable clip")


def describe(samples_by_pool: dict[str, int]) -> str:
    return ", ".join(f"{pool} {samples / HOUR:.3f} h" for pool, samples in sorted(samples_by_pool.items()))


def _shards(clips: Iterable[Clip]) -> Iterator[list[Clip]]:
    shard: list[Clip] = []
    length = 0
    for clip in clips:
        shard.append(clip)
        length += len(clip.samples)
        if length >= SHARD_SAMPLES:
            yield shard
            shard, length = [], 0
    if shard:
        yield shard


def read(folder: Path) -> Iterator[Clip]:
    paths = sorted(folder.glob("*.safetensors"))
    if not paths:
        raise InputError(f"{folder} holds no packed clips; `corpus` and `speak` make them")
    for path in paths:
        try:
            with safe_open(path, "numpy") as shard:
                index = json.loads((shard.metadata() or {})["clips"])
                samples = shard.get_tensor("samples")
        except (SafetensorError, KeyError, ValueError) as error:
            raise InputError(f"{path} is not a shard of packed clips") from error
        start = 0
        for entry in index:
            yield Clip(entry["pool"], samples[start : start + entry["length"]], entry["units"])
            start += entry["length"]
