"""Made-up sounds: clatter, music and the impulse responses of rooms."""

import math
import random
from collections.abc import Iterator

import torch
from torch import Tensor

from . import clips
from .audio import RATE
from .clips import Clip

RESPONSE_SAMPLES = 12_000  # 0.75 s
REVERBERATION_TIMES = (0.15, 0.8)  # s, to fall by 60 dB
DECAY_60_DB = 6.9  # ln(1000)
FIRST_ECHO = 0.002  # s after the direct sound
ECHOES_MERGE = 0.06  # s, after which echoes are dense
TAIL_DB = (-12, 8)  # the energy of all echoes, against the direct sound's


def uniform(low: float, high: float, *shape: int, device: torch.device | None = None) -> Tensor:
    return low + (high - low) * torch.rand(shape, device=device)


def noises(count: int) -> Iterator[Clip]:
    """Two clips of clatter for each one of music."""
    for number in range(count):
        sound = music() if number % 3 == 2 else clatter()
        yield Clip(clips.NOISE, clips.normalise(sound.numpy()), [])


def clatter() -> Tensor:
    """Six seconds of something like dishes: one object, struck at random times."""
    modes = 12
    sound = torch.zeros(6 * RATE)
    time = torch.arange(RATE // 2) / RATE
    frequencies = uniform(300, 7500, modes, 1)  # Hz
    for _ in range(random.randint(3, 25)):
        detuning = random.uniform(0.7, 1.05)
        decays = uniform(8, 120, modes, 1)  # per second
        amplitudes = uniform(0, 1, modes, 1) ** 2
        ringing = torch.sin(2 * math.pi * frequencies * detuning * time) * torch.exp(-time * decays) * amplitudes
        start = random.randrange(5 * RATE)
        click = torch.randn_like(time) * torch.exp(-time * random.uniform(20, 300))
        force = random.random() ** 2
        sound[start : start + len(time)] += (ringing.sum(0) + click) * force
    return sound


def music() -> Tensor:
    """Seven seconds with a random chord and a drum on every beat."""
    lowest_pitch, semitones, notes_in_chord = 55, 46, 3  # from A1, in Hz, to F#5
    sound = torch.zeros(7 * RATE)
    beat = random.randint(2500, 8000)  # samples
    time = torch.arange(RATE) / RATE
    harmonics = torch.arange(1, 11)[:, None]
    timbre = uniform(0, 1, len(harmonics), 1) / harmonics
    envelope = torch.exp(-random.uniform(1, 10) * time) * (1 - time)
    for start in range(0, 6 * RATE, beat):
        for _ in range(notes_in_chord):
            pitch = lowest_pitch * 2 ** (random.randrange(semitones) / 12)
            note = (torch.sin(2 * math.pi * pitch * harmonics * time) * timbre).sum(0)
            sound[start : start + RATE] += note * envelope
        drum = torch.randn_like(time) * torch.exp(-40 * time)
        sound[start : start + RATE] += drum * random.random()
    return sound


def room_response() -> Tensor:
    """The direct sound, then decaying noise that starts as single echoes. Its energy is 1."""
    time = torch.arange(RESPONSE_SAMPLES) / RATE
    reverberation_time = random.uniform(*REVERBERATION_TIMES)
    spectrum = torch.fft.rfft(torch.randn_like(time))
    hertz = torch.linspace(0, RATE / 2, len(spectrum))
    # From Hz, to Hz, and the band's share of the reverberation time: walls absorb high frequencies sooner.
    bands = ((0, 700, 1.1), (700, 3000, 1.0), (3000, math.inf, random.uniform(0.45, 0.9)))
    tail = torch.zeros_like(time)
    for low, high, share in bands:
        band = torch.fft.irfft(spectrum * ((hertz >= low) & (hertz < high)))
        tail += band * torch.exp(-DECAY_60_DB * time / (reverberation_time * share))

    density = ((time + FIRST_ECHO) / ECHOES_MERGE).clamp(max=1) ** 2
    is_echo = (torch.rand_like(time) < density) & (time > FIRST_ECHO)
    tail = tail * is_echo / density.sqrt()  # sparse echoes are louder, so that the energy decays evenly
    response: Tensor = tail / torch.linalg.norm(tail) * 10 ** (random.uniform(*TAIL_DB) / 20)
    response[0] = 1
    response /= torch.linalg.norm(response)
    return response
