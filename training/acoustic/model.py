"""Whisper's encoder, which is the teacher, and the streaming student that is made from a smaller one.

Attributes are named as in Whisper's checkpoints, so that those load as they are.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .features import BANDS, HOP
from .units import LANGUAGES, MOST_UNITS

FRAME_SAMPLES = 4 * HOP  # a student's frame is 40 ms
STEPS_PER_FRAME = 2  # a CTC step is 20 ms, as is a frame of the teacher
STEP_SAMPLES = FRAME_SAMPLES // STEPS_PER_FRAME
POSITIONS = 750  # frames, after which the student's positions wrap: Whisper's 30 s
LEFT_CONTEXT = 96  # frames before its chunk that a frame attends to
REGISTERS = 18  # learnt vectors that every frame attends to
TAPS = 9  # frames under a layer's causal convolution
HEAD_WIDTH = 64
DEFAULT_CHUNK = 8  # frames


class Shape(NamedTuple):
    width: int
    depth: int


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.q_proj = nn.Linear(width, width)
        self.k_proj = nn.Linear(width, width, bias=False)
        self.v_proj = nn.Linear(width, width)
        self.out_proj = nn.Linear(width, width)

    def forward(self, x: Tensor, mask: Tensor | None) -> Tensor:
        queries = _split_heads(self.q_proj(x))
        keys = _split_heads(self.k_proj(x))
        values = _split_heads(self.v_proj(x))
        attended = F.scaled_dot_product_attention(queries, keys, values, mask)
        output: Tensor = self.out_proj(attended.transpose(1, 2).flatten(2))
        return output


def _split_heads(x: Tensor) -> Tensor:
    """[batch, frames, width] to [batch, heads, frames, HEAD_WIDTH]."""
    return torch.unflatten(x, -1, (-1, HEAD_WIDTH)).transpose(1, 2)


class Layer(nn.Module):
    """A pre-norm transformer layer. A streaming one has a causal depthwise convolution beside its attention."""

    def __init__(self, width: int, streaming: bool) -> None:
        super().__init__()
        self.self_attn = Attention(width)
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.fc1 = nn.Linear(width, 4 * width)
        self.fc2 = nn.Linear(4 * width, width)
        self.final_layer_norm = nn.LayerNorm(width)
        # Zero at first, so that a layer taken from Whisper starts as Whisper's.
        self.taps = nn.Parameter(torch.zeros(TAPS, width)) if streaming else None

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        normed = self.self_attn_layer_norm(x)
        x = x + self.self_attn(normed, mask)
        if self.taps is not None:
            x = x + _convolve_frames(normed, self.taps)
        output: Tensor = x + self.fc2(F.gelu(self.fc1(self.final_layer_norm(x))))
        return output


def _convolve_frames(x: Tensor, taps: Tensor) -> Tensor:
    """A causal depthwise convolution over the frames. The registers, which come first, get zeros."""
    frames = x.shape[1] - REGISTERS
    past = F.pad(x[:, REGISTERS:], (0, 0, TAPS - 1, 0))
    total = past[:, :frames] * taps[0]
    for tap in range(1, TAPS):
        total = total + past[:, tap : tap + frames] * taps[tap]
    return F.pad(total, (0, 0, REGISTERS, 0))


class Encoder(nn.Module):
    """The parts that the teacher and the students have in common."""

    positions: Tensor

    def __init__(self, shape: Shape, streaming: bool) -> None:
        super().__init__()
        self.width = shape.width
        self.conv1 = nn.Conv1d(BANDS, shape.width, kernel_size=3, padding=1)
        self.conv2 = nn.Conv1d(shape.width, shape.width, kernel_size=3, stride=2, padding=1)
        self.layers = nn.ModuleList(Layer(shape.width, streaming) for _ in range(shape.depth))
        self.layer_norm = nn.LayerNorm(shape.width)
        self.register_buffer("positions", _sinusoids(shape.width), persistent=False)

    def stem(self, mel: Tensor) -> Tensor:
        """[batch, bands, hops of 10 ms] to [batch, steps of 20 ms, width]."""
        return F.gelu(self.conv2(F.gelu(self.conv1(mel)))).transpose(1, 2)


def _sinusoids(width: int) -> Tensor:
    """Whisper's position encoding, a row for each 20 ms."""
    longest_timescale = 10_000
    frequencies = torch.exp(-math.log(longest_timescale) / (width // 2 - 1) * torch.arange(width // 2))
    angles = torch.arange(POSITIONS * STEPS_PER_FRAME)[:, None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], 1)


class Teacher(Encoder):
    """Whisper's encoder: 30 s of log-mel in, [batch, steps, width] out."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, streaming=False)

    def forward(self, mel: Tensor) -> Tensor:
        x = self.stem(mel) + self.positions
        for layer in self.layers:
            x = layer(x)
        states: Tensor = self.layer_norm(x)
        return states


class Student(Encoder):
    """The streaming model. It takes a whole clip at once, and a mask limits each frame to what a stream would have."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, streaming=True)
        self.pool = nn.Linear(STEPS_PER_FRAME * shape.width, shape.width)
        self.head = nn.Linear(shape.width, STEPS_PER_FRAME * len(LANGUAGES) * MOST_UNITS)
        self.registers = nn.Parameter(0.3 * torch.randn(REGISTERS, shape.width))
        with torch.no_grad():  # pooling starts as the mean of a frame's steps
            self.pool.weight.copy_(torch.eye(shape.width).repeat(1, STEPS_PER_FRAME) / STEPS_PER_FRAME)
            self.pool.bias.zero_()

    def forward(self, mel: Tensor, chunk: int, first_position: Tensor | int = 0) -> tuple[Tensor, Tensor]:
        """Gives the logits, [batch, steps, languages, units], and the last hidden states, [batch, frames, width].

        `chunk` is in frames. `first_position` is one number, or [batch, 1].
        """
        steps = self.stem(mel)
        x = self.pool(torch.unflatten(steps, 1, (-1, STEPS_PER_FRAME)).flatten(2))
        frames = x.shape[1]
        places = (torch.arange(frames, device=mel.device) + first_position) % POSITIONS
        x = x + self.positions[STEPS_PER_FRAME * places]
        x = torch.cat([self.registers.expand(len(x), -1, -1), x], 1)
        mask = chunk_mask(frames, chunk, mel.device)
        for layer in self.layers:
            x = layer(x, mask)
        states = self.layer_norm(x[:, REGISTERS:])
        logits = torch.unflatten(self.head(states), -1, (STEPS_PER_FRAME, len(LANGUAGES), MOST_UNITS))
        return logits.flatten(1, 2), states


def chunk_mask(frames: int, chunk: int, device: torch.device) -> Tensor:
    """Which keys (columns) each query (row) attends to. The registers come first.

    A frame sees the registers, its own chunk and LEFT_CONTEXT frames before that. Registers see only each other,
    so that their keys and values are constants at run time.
    """
    index = torch.arange(-REGISTERS, frames, device=device)
    query, key = index[:, None], index[None, :]
    chunk_start = query // chunk * chunk
    in_reach = (key >= chunk_start - LEFT_CONTEXT) & (key < chunk_start + chunk)
    mask: Tensor = (key < 0) | ((query >= 0) & in_reach)
    return mask
