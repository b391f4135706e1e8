"""Augmentation: clean speech as a microphone would hear it in a made-up room, with noise and other talk."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from . import clips, sounds
from .features import BANDS, filterbank, stream_mel
from .windows import WINDOW, Store, Windows


class Level(NamedTuple):
    """How far below the voice a sound is, and in what share of windows it is present."""

    nearest_db: float
    farthest_db: float
    chance: float


NOISE = Level(0, 22, 0.6)
SECOND_NOISE = Level(0, 10, 0.5)  # below the first noise
TALK = Level(8, 22, 0.25)  # one other speaker, who must give blanks
BABBLE = Level(4, 22, 0.15)
LOUD_HISS = Level(3, 30, 0.4)
FAINT_HISS = Level(30, 60, 0.8)

NOISE_MIX = {clips.NOISE: 1}
NOISE_SPEEDS = (0.7, 1.4)
TALK_MIX = {"en/recorded": 3, "en/untranscribed": 3, "zh/recorded": 2}
BABBLE_VOICES = 5
HISS_KNOTS = 24  # random points of the hiss's spectrum

VOICE_REVERBERATION_CHANCE = 0.55
BACKGROUND_REVERBERATION_CHANCE = 0.6
CONVOLUTION_SIZE = 2**19  # holds a window and a room's response, so that the tail does not wrap around

SPEECH_DBFS = (-52, -12)  # RMS; the models have no gain control
FULL_SCALE = 32_768  # 16-bit steps
WARPS = [0.88 + 0.012 * step for step in range(21)]  # vocal tract length perturbation, up to 12% each way

# The microphone's frequency response. Edges are in mel bands; one that lies outside the bands cuts nothing.
RIPPLE_DB = 7
RIPPLE_KNOTS = 9
LOW_PASS_EDGES = (58, 130)
LOW_PASS_DB_PER_BAND = 5
LOW_PASS_MOST_DB = 40
HIGH_PASS_EDGES = (-12, 8)
HIGH_PASS_DB_PER_BAND = 10 / 3

# As in SpecAugment, but a new range of bands is hidden each second. A width below 0 hides nothing.
MASK_HOPS = 100
MASK_WIDTHS = (-8, 14)


class Rooms:
    def __init__(self, store: Store, room_count: int, nearest_talk_db: float = TALK.nearest_db) -> None:
        self.store = store
        self.device = store.device
        self.talk_level = TALK._replace(nearest_db=nearest_talk_db)
        self.responses = torch.stack([sounds.room_response() for _ in range(room_count)]).to(self.device)
        self.filterbanks = torch.stack([filterbank(warp) for warp in WARPS]).to(self.device)

    def degrade(self, windows: Windows) -> Tensor:
        """The students' input for these windows, [batch, bands, hops]."""
        count = len(windows.audio)
        mixed = self.voice(windows) + self.noise(count) + self._talk(count) + self.hiss(count)
        mixed = mixed * _amplitude(self._uniform(*SPEECH_DBFS, count, 1))
        recorded = (mixed.clamp(-1, 1) * FULL_SCALE).round() / FULL_SCALE
        warped = self.filterbanks[torch.randint(len(WARPS), (count,), device=self.device)]
        return self._mask_bands(stream_mel(recorded, warped * self._microphones(count)))

    def voice(self, windows: Windows) -> Tensor:
        """The speech as it sounds in a room, with an RMS of 1 between its pauses."""
        voice = _unit_rms(self.reverberate(windows.audio, VOICE_REVERBERATION_CHANCE))
        return voice * windows.in_clip.float().mean(1, keepdim=True).sqrt()

    def _uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return sounds.uniform(low, high, *shape, device=self.device)

    def _gains(self, level: Level, count: int) -> Tensor:
        """[count, 1], and 0 where the sound is absent."""
        below_db = self._uniform(level.nearest_db, level.farthest_db, count, 1)
        present = self._uniform(0, 1, count, 1) < level.chance
        return _amplitude(-below_db) * present

    def reverberate(self, audio: Tensor, chance: float) -> Tensor:
        responses = self.responses[torch.randint(len(self.responses), (len(audio),), device=self.device)]
        spectrum = torch.fft.rfft(audio, CONVOLUTION_SIZE) * torch.fft.rfft(responses, CONVOLUTION_SIZE)
        reverberant = torch.fft.irfft(spectrum)[:, :WINDOW]
        return torch.where(self._uniform(0, 1, len(audio), 1) < chance, reverberant, audio)

    def noise(self, count: int) -> Tensor:
        noise = self.store.background(NOISE_MIX, count, NOISE_SPEEDS)
        noise = _unit_rms(self.reverberate(noise, BACKGROUND_REVERBERATION_CHANCE))
        second = noise.roll(1, 0) * self._gains(SECOND_NOISE, count)  # another window's, which costs nothing
        return (noise + second) * self._gains(NOISE, count)

    def _talk(self, count: int) -> Tensor:
        talk = self.store.background(TALK_MIX, count)
        talk = _unit_rms(self.reverberate(talk, BACKGROUND_REVERBERATION_CHANCE))
        babble = torch.zeros_like(talk)
        for shift in range(1, BABBLE_VOICES + 1):
            babble += talk.roll(shift, 0) / BABBLE_VOICES**0.5
        return talk * self._gains(self.talk_level, count) + babble * self._gains(BABBLE, count)

    def hiss(self, count: int) -> Tensor:
        """Steady noise, from white to brown, with an uneven spectrum."""
        bins = WINDOW // 2 + 1
        unevenness = F.interpolate(self._uniform(-1, 1, count, 1, HISS_KNOTS), bins, mode="linear")[:, 0].exp()
        slope = torch.linspace(0.01, 1, bins, device=self.device) ** -self._uniform(0, 1, count, 1)
        white = torch.randn(count, WINDOW, device=self.device)
        hiss = _unit_rms(torch.fft.irfft(torch.fft.rfft(white) * unevenness * slope))
        return hiss * (self._gains(LOUD_HISS, count) + self._gains(FAINT_HISS, count))

    def _microphones(self, count: int) -> Tensor:
        """Gains of power, [count, bands, 1]."""
        band = torch.arange(BANDS, device=self.device)[:, None]
        knots = self._uniform(-RIPPLE_DB, RIPPLE_DB, count, 1, RIPPLE_KNOTS)
        ripple_db = F.interpolate(knots, BANDS, mode="linear").transpose(1, 2)
        bands_above = band - self._uniform(*LOW_PASS_EDGES, count, 1, 1)
        bands_below = self._uniform(*HIGH_PASS_EDGES, count, 1, 1) - band
        low_pass_db = (bands_above * LOW_PASS_DB_PER_BAND).clamp(0, LOW_PASS_MOST_DB)
        high_pass_db = (bands_below * HIGH_PASS_DB_PER_BAND).clamp_min(0)
        return _amplitude(ripple_db - low_pass_db - high_pass_db).square()

    def _mask_bands(self, mel: Tensor) -> Tensor:
        count, _, hops = mel.shape
        band = torch.arange(BANDS, device=self.device)[:, None]
        lowest = self._uniform(0, BANDS, count, 1, hops // MASK_HOPS)
        width = self._uniform(*MASK_WIDTHS, count, 1, hops // MASK_HOPS)
        hidden = ((band >= lowest) & (band < lowest + width)).repeat_interleave(MASK_HOPS, 2)
        return torch.where(hidden, mel.mean((1, 2), keepdim=True), mel)


def _amplitude(decibels: Tensor) -> Tensor:
    return torch.pow(10, decibels / 20)


def _unit_rms(audio: Tensor) -> Tensor:
    rms = audio.square().mean(1, keepdim=True).sqrt()
    return audio / (rms + 1e-6)  # silence stays silent
