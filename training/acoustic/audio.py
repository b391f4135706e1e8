"""Sound files and sample rates. Everything after this module is 16 kHz mono."""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from .cli import InputError

RATE = 16_000  # Hz

Samples = NDArray[np.float32]  # full scale is 1


def decode(path: Path) -> Samples:
    """Reads a sound file of any format that FFmpeg knows."""
    try:
        with av.open(str(path), "r", metadata_errors="ignore") as container:
            if not container.streams.audio:
                raise InputError(f"{path} holds no sound")
            samples = _convert(container.decode(audio=0))
    except (av.FFmpegError, ValueError) as error:
        raise InputError(f"{path} cannot be read as sound") from error
    if len(samples) == 0:
        raise InputError(f"{path} holds no sound")
    if not np.isfinite(samples).all():
        raise InputError(f"{path} holds samples that are not finite")
    return samples


def resample(samples: Samples, rate: int) -> Samples:
    frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
    frame.rate = rate
    return _convert([frame])


def _convert(frames: Iterable[av.AudioFrame]) -> Samples:
    resampler = av.AudioResampler("flt", "mono", RATE)
    converted = [part for frame in frames for part in resampler.resample(frame)]
    converted += resampler.resample(None)  # what the filter still holds
    if not converted:
        return np.zeros(0, np.float32)
    samples: Samples = np.concatenate([part.to_ndarray()[0] for part in converted], dtype=np.float32)
    return samples
