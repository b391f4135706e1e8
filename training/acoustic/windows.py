"""Composes training windows of 30 s from packed clips, on the training device."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .audio import RATE
from .clips import Clip
from .model import FRAME_SAMPLES, POSITIONS, STEP_SAMPLES

WINDOW = POSITIONS * FRAME_SAMPLES  # samples: the 30 s that the teacher takes
DRAWS = 28  # clips tried for a window; those that no longer fit are left out
SPEECH_SPEEDS = (0.84, 1.22)  # by resampling, so the pitch changes too
CLIP_GAIN_DB = 4  # up or down
SAMPLE_SCALE = 65_536  # packed clips then peak at about -9 dBFS

# In samples.
LONGEST_LEAD = RATE // 2  # before the first clip
END_MARGIN = RATE // 5  # after the last clip, so that a streaming model has time to give its last unit
SHORT_PAUSE = 12_000  # at most 0.75 s
LONG_PAUSE = 56_000  # at most 3.5 s
LONGEST_EXCERPT = 8 * RATE  # of one clip in a background
GUARD = 8  # zeros at both ends of the store, since interpolation reads a sample's neighbours

LONG_PAUSE_CHANCE = 0.12

Mix = Mapping[str, float]  # pools, and how often each is drawn


class Entry(NamedTuple):
    """A clip in the store."""

    offset: int
    length: int
    units: list[int]


class Piece(NamedTuple):
    """A stretch of the store, placed in a window."""

    start: int  # in the window
    offset: int  # in the store
    length: int  # in the store
    speed: float
    gain: float


UNUSED_PIECE = Piece(start=WINDOW, offset=GUARD, length=0, speed=1, gain=0)


@dataclass(frozen=True)
class Windows:
    audio: Tensor  # [batch, WINDOW]
    in_clip: Tensor  # [batch, steps]: false in the pauses between clips
    labels: list[list[int]]


class Store:
    """All clips, end to end in the device's memory: 115 MB for an hour."""

    def __init__(self, clips: Iterable[Clip], device: torch.device) -> None:
        self.device = device
        self.pools: dict[str, list[Entry]] = {}
        guard = np.zeros(GUARD, np.int16)
        parts = [guard]
        offset = GUARD
        for clip in clips:
            self.pools.setdefault(clip.pool, []).append(Entry(offset, len(clip.samples), clip.units))
            parts.append(clip.samples)
            offset += len(clip.samples)
        self.samples = torch.from_numpy(np.concatenate([*parts, guard])).to(device)

    def has(self, mix: Mix) -> bool:
        return any(pool in self.pools for pool in mix)

    def speech(self, mixes: Sequence[Mix], speeds: tuple[float, float] = SPEECH_SPEEDS) -> Windows:
        """A window for each mix: whole clips, with pauses between them."""
        rows, labels = [], []
        for mix in mixes:
            pieces: list[Piece] = []
            units: list[int] = []
            start = random.randrange(LONGEST_LEAD)
            for _ in range(DRAWS):
                entry = self._draw(mix)
                speed = random.uniform(*speeds)
                duration = int(entry.length / speed)
                if start + duration >= WINDOW - END_MARGIN:
                    continue
                pieces.append(Piece(start, entry.offset, entry.length, speed, _draw_gain()))
                units += entry.units
                longest_pause = LONG_PAUSE if random.random() < LONG_PAUSE_CHANCE else SHORT_PAUSE
                start += duration + random.randrange(longest_pause)
            rows.append(pieces)
            labels.append(units)
        audio, in_clip = self._play(rows)
        return Windows(audio, in_clip[:, ::STEP_SAMPLES], labels)

    def background(self, mix: Mix, count: int, speeds: tuple[float, float] = SPEECH_SPEEDS) -> Tensor:
        """[count, WINDOW] of excerpts without pauses."""
        rows = []
        for _ in range(count):
            pieces: list[Piece] = []
            start = 0
            while start < WINDOW and len(pieces) < DRAWS:
                offset, length, _units = self._draw(mix)
                speed = random.uniform(*speeds)
                if length > LONGEST_EXCERPT:
                    offset += random.randrange(length - LONGEST_EXCERPT)
                    length = LONGEST_EXCERPT
                pieces.append(Piece(start, offset, length, speed, _draw_gain()))
                start += int(length / speed)
            rows.append(pieces)
        audio, _ = self._play(rows)
        return audio

    def _draw(self, mix: Mix) -> Entry:
        pools = [pool for pool in mix if pool in self.pools]
        pool = random.choices(pools, [mix[pool] for pool in pools])[0]
        return random.choice(self.pools[pool])

    def _play(self, rows: list[list[Piece]]) -> tuple[Tensor, Tensor]:
        """Renders all windows at once. Gives their samples, and which of those lie in a piece."""
        padded = [pieces + [UNUSED_PIECE] * (DRAWS - len(pieces)) for pieces in rows]
        # Offsets into hours of sound are too large for float32.
        table = torch.tensor(padded, dtype=torch.float64).to(self.device, non_blocking=True)
        starts, offsets, lengths, speeds, gains = table.unbind(-1)
        starts = starts.long().contiguous()

        now = torch.arange(WINDOW, device=self.device).repeat(len(rows), 1)
        piece = (torch.searchsorted(starts, now, right=True) - 1).clamp_min(0)  # the last to have started
        place = (now - starts.gather(1, piece)) * speeds.gather(1, piece)
        inside = (place >= 0) & (place < lengths.gather(1, piece))
        index = torch.where(inside, offsets.long().gather(1, piece) + place.long(), GUARD // 2)
        values = _interpolate(self.samples, index, place.frac().float())
        return values * gains.float().gather(1, piece) * inside / SAMPLE_SCALE, inside


def _draw_gain() -> float:
    return float(10 ** (random.uniform(-CLIP_GAIN_DB, CLIP_GAIN_DB) / 20))


def _interpolate(samples: Tensor, index: Tensor, fraction: Tensor) -> Tensor:
    """The value at index + fraction, on a Catmull-Rom spline."""
    before, left, right, after = (samples[index + shift].float() for shift in (-1, 0, 1, 2))
    linear = right - before
    quadratic = 2 * before - 5 * left + 4 * right - after
    cubic = 3 * (left - right) + after - before
    value: Tensor = left + 0.5 * fraction * (linear + fraction * (quadratic + fraction * cubic))
    return value
