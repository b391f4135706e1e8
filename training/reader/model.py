"""The network, and its int8 form for `src/parse/reader/network.rs`."""

import zlib
from pathlib import Path

import numpy as np
import numpy.typing as npt
import torch
from safetensors.numpy import save_file
from torch import Tensor, nn

from .markup import ACTS, OPERATIONS, TOPICS
from .targets import TAGS

VECTOR, HIDDEN, LAYERS = 96, 64, 2
HEADS = [len(ACTS), len(TAGS), len(OPERATIONS), len(TOPICS)]
# In training, the chances that a step loses its text, and only what was learnt of its text.
NO_TEXT, ONLY_PRETRAINED, DROPOUT = 0.08, 0.25, 0.2


class Reader(nn.Module):
    """A feature's vector is a projection of its pretrained one, if it has one, plus one that is learnt."""

    def __init__(self, names: list[str], pretrained: Tensor) -> None:
        super().__init__()
        self.names = names
        self.register_buffer("pretrained", nn.functional.pad(pretrained, (0, 0, 1, len(names) - 1 - len(pretrained))))
        self.register_buffer("is_text", torch.tensor([not name.startswith("#") for name in names]))
        self.projection = nn.Linear(pretrained.shape[1], VECTOR, bias=False)
        self.learnt = nn.Embedding(len(names), VECTOR, padding_idx=0)
        self.learnt.weight.data *= 0.2 * ~self.is_text[:, None]
        self.lstm = nn.LSTM(VECTOR, HIDDEN, LAYERS, batch_first=True, bidirectional=True, dropout=DROPOUT)
        self.heads = nn.Linear(2 * HIDDEN, sum(HEADS))

    def forward(self, features: Tensor) -> list[Tensor]:
        """From `[sentences, steps, features]` to each head's logits. The sentences are of one length."""
        chance = torch.rand(*features.shape[:2], 1, device=features.device) if self.training else 1.0
        is_text = self.is_text[features]
        kept, learnt = (features * ~(is_text & (chance < limit)) for limit in (NO_TEXT, NO_TEXT + ONLY_PRETRAINED))
        summed = self.projection(summed_rows(self.pretrained, kept)) + summed_rows(self.learnt.weight, learnt)
        hidden = self.lstm(nn.functional.dropout(summed, DROPOUT, self.training))[0]
        return list(self.heads(nn.functional.dropout(hidden, DROPOUT, self.training)).split(HEADS, -1))

    def save(self, path: Path) -> None:
        """Writes the weights. A feature is found by the CRC-32 of its name."""
        keys, rows = np.unique([zlib.crc32(name.encode()) for name in self.names], return_index=True)
        table = self.projection(self.pretrained) + self.learnt.weight
        tensors = {"keys": keys.astype(np.uint32)} | quantised("vectors", table[rows])
        for layer in range(LAYERS):
            for direction, suffix in enumerate(("", "_reverse")):
                parts = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
                own = [in_our_order(getattr(self.lstm, f"{part}_l{layer}{suffix}")) for part in parts]
                tensors |= quantised(f"lstm.{layer}.{direction}", torch.cat(own[:2], 1), own[2] + own[3])
        save_file(tensors | quantised("heads", self.heads.weight, self.heads.bias), path)


def summed_rows(table: Tensor, features: Tensor) -> Tensor:
    """The sum of the rows of each step's features. Feature 0 is padding."""
    summed = nn.functional.embedding_bag(features.flatten(0, 1), table, mode="sum", padding_idx=0)
    return summed.unflatten(0, features.shape[:2])


def in_our_order(gates: Tensor) -> Tensor:
    """PyTorch has the candidate before the output gate."""
    enter, keep, candidate, show = gates.chunk(4)
    return torch.cat([enter, keep, show, candidate])


def quantised(name: str, weights: Tensor, bias: Tensor | None = None) -> dict[str, npt.NDArray[np.generic]]:
    """A matrix in int8, with a scale for each row."""
    scales = weights.abs().amax(1).clamp(min=1e-8) / 127
    parts = {"weights": (weights / scales[:, None]).round().to(torch.int8), "scales": scales, "bias": bias}
    return {f"{name}.{key}": part.detach().cpu().numpy() for key, part in parts.items() if part is not None}
