"""Log-mel features: Whisper's for the teacher, and a streaming variant for the students."""

import math

import torch
from torch import Tensor

from .audio import RATE

BANDS = 80
FFT_SIZE = 400  # samples: 25 ms
HOP = 160  # samples: 10 ms
NYQUIST = RATE // 2  # Hz

# Slaney's mel scale is linear up to a knee, and logarithmic above it.
KNEE_HZ = 1000
KNEE_MEL = 15
LOG_STEP = math.log(6.4) / 27  # for each mel above the knee

STREAM_FLOOR = 1e-9  # power
WHISPER_FLOOR = 1e-10  # power
WHISPER_RANGE = 8  # powers of ten that Whisper keeps below a window's peak


def filterbank(warp: float = 1.0) -> Tensor:
    """Whisper's mel filters, [bands, bins].

    `warp` scales their frequencies, as a longer or shorter vocal tract would. It fades out towards the top band,
    which must stay below the Nyquist frequency.
    """
    top_mel = KNEE_MEL + math.log(NYQUIST / KNEE_HZ) / LOG_STEP
    mels = torch.linspace(0, top_mel, BANDS + 2, dtype=torch.float64)
    edges = torch.where(mels < KNEE_MEL, mels * KNEE_HZ / KNEE_MEL, KNEE_HZ * torch.exp(LOG_STEP * (mels - KNEE_MEL)))
    edges = edges * (1 + (warp - 1) * (1 - (edges / NYQUIST) ** 3))
    low, centre, high = edges[:-2, None], edges[1:-1, None], edges[2:, None]
    bins = torch.linspace(0, NYQUIST, FFT_SIZE // 2 + 1)
    rising = (bins - low) / (centre - low)
    falling = (high - bins) / (high - centre)
    triangles = torch.minimum(rising, falling).clamp_min(0)
    equal_area: Tensor = triangles * (2 / (high - low))
    return equal_area.float()


def power_spectrum(audio: Tensor) -> Tensor:
    """[batch, samples] to [batch, bins, samples / HOP]."""
    window = torch.hann_window(FFT_SIZE, device=audio.device)
    spectrum = torch.stft(audio, FFT_SIZE, HOP, window=window, return_complex=True)
    return spectrum[..., :-1].abs().square()


def stream_mel(audio: Tensor, filters: Tensor) -> Tensor:
    """The students' input, [batch, bands, hops]. Its floor is fixed, so no frame depends on a later one."""
    return _scale((filters @ power_spectrum(audio) + STREAM_FLOOR).log10())


def whisper_mel(audio: Tensor, filters: Tensor) -> Tensor:
    """The teacher's input, [batch, bands, hops]. Its floor follows the peak of the whole window."""
    log_mel = (filters @ power_spectrum(audio)).clamp_min(WHISPER_FLOOR).log10()
    floor = log_mel.amax((1, 2), keepdim=True) - WHISPER_RANGE
    return _scale(torch.maximum(log_mel, floor))


def _scale(log_mel: Tensor) -> Tensor:
    """Whisper's scaling, which brings speech to about -1 to 1."""
    return (log_mel + 4) / 4
