"""Greedy CTC decoding, and counting its errors."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from torch import Tensor

from .units import BLANK


def greedy(log_probs: Tensor) -> list[list[int]]:
    """[batch, steps, units] to the likeliest unit of each step, without repeats and blanks."""
    paths = log_probs.argmax(-1).tolist()
    return [[unit for unit, _ in groupby(path) if unit != BLANK] for path in paths]


def edit_distance(said: Sequence[int], heard: Sequence[int]) -> int:
    """Levenshtein distance, a row of its table at a time."""
    heard_units = np.array(heard)
    columns = np.arange(len(heard) + 1)
    row = columns
    for count, unit in enumerate(said, 1):
        deleted = row[1:] + 1
        substituted = row[:-1] + (heard_units != unit)
        row = np.concatenate([[count], np.minimum(deleted, substituted)])
        row = np.minimum.accumulate(row - columns) + columns  # insertions, at 1 for each column crossed
    return int(row[-1])
