"""Trains the voice activity detector, which decides when the acoustic model runs. It takes minutes on a CPU.

`src/audio/voicing.rs` computes the same features and the same network.
"""

import argparse
import itertools
import random
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn

from . import cli, clips, sounds
from .cli import InputError
from .rooms import Rooms
from .windows import WINDOW, Store, Windows

HOP = 256  # samples: 16 ms
FFT_SIZE = 2 * HOP
# In bins of 31 Hz. Single bins up to 1.3 kHz show a voice's harmonics.
EDGES = [*range(2, 42), 42, 44, 47, 50, 54, 58, 63, 69, 76, 84, 93, 103, 114, 126, 139, 153, 168, 184, 201, 219, 240]
BANDS = len(EDGES) - 1
FLOOR = 1e-10  # power
RANGE = 1e-6  # the share of a frame's power that is added to each band
LARGEST_CHANGE = 3.0  # of the log of the power, between frames
PEAK_DECAY = 0.005  # of that log, in a frame
DEEPEST = 12.0  # under the peak
SCALE = 0.25  # brings the features to about -1 to 1
HIDDEN = 40

# A frame of the clean sound is speech if it is near the peak and over the floor of the frames around it.
UNDER_PEAK_DB = 30
OVER_FLOOR_DB = 8
AROUND = 121  # frames
SHORTEST_PAUSE = 7  # frames

NO_VOICE_CHANCE = 0.2
NO_HISS_CHANCE = 0.05  # as from a noise gate or a synthesiser
DISTANT_CHANCE = 0.4  # of a second room's echo
# These are natural logs of power.
NOISE_BOOST = (-1.0, 2.0)  # over the levels that the acoustic models are trained on
GAIN = (-14.0, -3.0)
RIPPLE = 1.5  # of the microphone's response, and of the noise's spectrum
RESONANCE = 1.0  # the most that single bands of the noise spread
EXCERPT = 200  # frames: 3.2 s
BATCH = 64
WINDOWS_AT_ONCE = 8
LEARNING_RATE = 8e-3


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(BANDS + 2, HIDDEN)
        self.gru = nn.GRU(HIDDEN, HIDDEN, batch_first=True)
        self.head = nn.Linear(HIDDEN, 1)

    def forward(self, features: Tensor) -> Tensor:
        """[batch, frames, features] to the log-odds of speech, [batch, frames]."""
        logits: Tensor = self.head(self.gru(self.embed(features).relu())[0])
        return logits[..., 0]


def band_power(audio: Tensor) -> Tensor:
    """[batch, samples] to [batch, frames, bands]. A frame's window ends with its last sample."""
    windows = F.pad(audio, (HOP, 0)).unfold(1, FFT_SIZE, HOP) * torch.hann_window(FFT_SIZE)
    power = torch.fft.rfft(windows).abs().square()
    return torch.stack([power[..., low:high].sum(-1) for low, high in itertools.pairwise(EDGES)], -1)


def features(bands: Tensor) -> Tensor:
    """The spectrum's shape, the level's change, and the level under its recent peak. None depends on the gain."""
    power = bands.sum(-1, keepdim=True) + FLOOR
    shape, level = (bands / power + RANGE).log(), power.log()
    change = level.diff(dim=1, prepend=level[:, :1]).clamp(-LARGEST_CHANGE, LARGEST_CHANGE)
    decay = PEAK_DECAY * torch.arange(level.shape[1])[:, None]
    under_peak = (level + decay - (level + decay).cummax(1).values).clamp_min(-DEEPEST)
    return SCALE * torch.cat([shape - shape.mean(-1, keepdim=True), 4 * change, under_peak], -1)


def labels(windows: Windows) -> Tensor:
    """[batch, frames]: 1 where the clean sound holds speech."""

    def around(values: Tensor, frames: int) -> Tensor:
        return F.max_pool1d(values, frames, 1, frames // 2)

    level = 10 * (band_power(windows.audio).sum(-1) + FLOOR).log10()
    in_clip = F.interpolate(windows.in_clip[:, None].float(), level.shape[1])[:, 0]
    floor = -around(-level.where(around(-in_clip, SHORTEST_PAUSE) < 0, torch.inf), AROUND)
    is_speech = (level > around(level, AROUND) - UNDER_PEAK_DB) & (level > floor + OVER_FLOOR_DB)
    return -around(-around(is_speech.float(), SHORTEST_PAUSE), SHORTEST_PAUSE)


class Examples:
    """Voices and noises as band powers, which are mixed anew for each batch."""

    def __init__(self, rooms: Rooms, pools: list[str], hours: float) -> None:
        count, made = WINDOWS_AT_ONCE, []
        mix = {pool: len(rooms.store.pools[pool]) for pool in pools}
        for _ in range(max(1, round(hours * clips.HOUR / WINDOW / count))):
            windows = rooms.store.speech([mix] * count)
            voice = rooms.reverberate(rooms.voice(windows), DISTANT_CHANCE)
            noise = rooms.noise(count) + rooms.hiss(count) * (torch.rand(count, 1) > NO_HISS_CHANCE)
            made.append((band_power(voice), labels(windows), band_power(rooms.reverberate(noise, DISTANT_CHANCE))))
        self.voices, self.is_speech, self.noises = map(torch.cat, zip(*made, strict=True))

    def draw(self) -> tuple[Tensor, Tensor]:
        """The features and labels of a batch of excerpts. Like a stream, one may start anywhere."""

        def places() -> tuple[Tensor, Tensor]:
            rows, frames = self.is_speech.shape
            return torch.randint(rows, (BATCH, 1)), torch.randint(frames - EXCERPT, (BATCH, 1)) + torch.arange(EXCERPT)

        def uniform(low: float, high: float) -> Tensor:
            return sounds.uniform(low, high, BATCH, 1, 1)

        def ripple() -> Tensor:
            return F.interpolate(sounds.uniform(-RIPPLE, RIPPLE, BATCH, 1, 7), BANDS, mode="linear")

        place, has_voice = places(), uniform(0, 1) > NO_VOICE_CHANCE
        voice = self.voices[place] * has_voice
        colour = uniform(*NOISE_BOOST) + ripple() + uniform(0, RESONANCE) * torch.randn(BATCH, 1, BANDS)
        noise = self.noises[places()] * colour.exp()
        # Two sounds add with a random phase, which evens out in a wide band.
        phase = (torch.pi * torch.rand_like(voice)).cos() / torch.tensor(EDGES).diff().sqrt()
        mixed = (voice + noise + 2 * (voice * noise).sqrt() * phase).clamp_min(0)
        above_cut = (torch.arange(BANDS) - uniform(BANDS - 10, BANDS + 30)).clamp_min(0)
        below_cut = (uniform(-16, 8) - torch.arange(BANDS)).clamp_min(0)
        microphone = uniform(*GAIN) + ripple() - 2 * above_cut - below_cut
        return features(mixed * microphone.exp()), self.is_speech[place] * has_voice[..., 0]


def train(examples: Examples, steps: int) -> Detector:
    detector = Detector()
    optimiser = torch.optim.AdamW(detector.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps, pct_start=0.05)
    for step in range(steps):
        inputs, wanted = examples.draw()
        loss = F.binary_cross_entropy_with_logits(detector(inputs), wanted)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(detector.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    return detector


def export(detector: Detector, path: Path) -> None:
    """Each layer as [inputs + 1, outputs], with its bias last."""
    weights = detector.state_dict()
    names = {"embed": "embed.{}", "input": "gru.{}_ih_l0", "state": "gru.{}_hh_l0", "head": "head.{}"}
    parts = {name: [weights[key.format("weight")].T, weights[key.format("bias")][None]] for name, key in names.items()}
    save_file({name: torch.cat(rows) for name, rows in parts.items()}, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("clips", type=cli.existing_folder, nargs="+", help="folders that `corpus` and `speak` wrote")
    add("--out", type=Path, default=Path("models/activity.safetensors"), help="(default: %(default)s)")
    add("--hours", type=cli.positive_float, default=10, help="of made-up rooms (default: %(default)s)")
    add("--steps", type=cli.positive_int, default=6000, help="updates (default: %(default)s)")
    add("--seed", type=int, default=0, help="of all random choices (default: %(default)s)")
    args = parser.parse_args()
    random.seed(args.seed)
    torch.manual_seed(args.seed)
    torch.set_flush_denormal(True)

    store = Store(itertools.chain(*map(clips.read, args.clips), sounds.noises(900)), torch.device("cpu"))
    held_out = [pool for pool in store.pools if pool.endswith("/held-out")]
    speech = [pool for pool in store.pools if pool not in (clips.NOISE, *held_out)]
    if not speech:
        raise InputError("the clips hold no speech; pack some with `corpus`")
    rooms = Rooms(store, room_count=500)
    detector = train(Examples(rooms, speech, args.hours), args.steps)
    export(detector, args.out)
    if held_out:
        unseen = Examples(rooms, held_out, hours=0.5)
        inputs, is_speech = map(torch.cat, zip(*(unseen.draw() for _ in range(20)), strict=True))
        found = (detector(inputs) > 0).float()
        hits, false_alarms = (100 * found[is_speech == label].mean().item() for label in (1, 0))
        print(f"held-out speakers: it finds {hits:.1f}% of speech frames, and {false_alarms:.1f}% of the others")


if __name__ == "__main__":
    cli.run(main)
