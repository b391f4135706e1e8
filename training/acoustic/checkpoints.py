"""Reads and writes the weights of the students, and reads Whisper's."""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from . import export
from .cli import InputError
from .model import HEAD_WIDTH, Encoder, Shape, Student, Teacher

WHISPER_PREFIX = "model.encoder."

Weights = dict[str, Tensor]


def load_student(path: Path) -> Student:
    """From a float checkpoint, or from a quantised file that `export` wrote."""
    weights = _read(path)
    if "head.weight" not in weights:
        raise InputError(f"{path} is not an acoustic model")
    if not weights["head.weight"].is_floating_point():
        weights = {name: torch.tensor(array) for name, array in export.restore(path).items()}
    student = Student(_shape(weights, path))
    _fill(student, weights, path)
    return student


def student_from_whisper(path: Path) -> Student:
    """An untrained student: Whisper's encoder, with the streaming parts at their initial values."""
    weights = _whisper_encoder(path)
    student = Student(_shape(weights, path))
    _fill(student, student.state_dict() | weights, path)
    return student


def load_teacher(path: Path) -> Teacher:
    weights = _whisper_encoder(path)
    teacher = Teacher(_shape(weights, path))
    _fill(teacher, weights, path)
    return teacher


def save_student(student: Student, path: Path) -> None:
    """Replaces the file in one step, so that an interrupted run leaves the previous checkpoint whole."""
    weights = {name: tensor.float().cpu().contiguous() for name, tensor in student.state_dict().items()}
    partial = path.with_suffix(".partial")
    save_file(weights, partial)
    partial.replace(path)


def _read(path: Path, prefix: str = "") -> Weights:
    """The tensors whose names start with `prefix`, without it."""
    try:
        with safe_open(path, "pt") as file:
            return {name.removeprefix(prefix): file.get_tensor(name) for name in file.keys() if name.startswith(prefix)}
    except SafetensorError as error:
        raise InputError(f"{path} is not a safetensors file") from error


def _whisper_encoder(path: Path) -> Weights:
    weights = _read(path, WHISPER_PREFIX)
    if not weights:
        raise InputError(f"{path} holds no Whisper encoder; use model.safetensors of openai/whisper-small or the like")
    weights.pop("embed_positions.weight", None)  # fixed sinusoids, which the model computes
    return weights


def _shape(weights: Weights, path: Path) -> Shape:
    width = len(weights.get("conv1.weight", ()))
    depth = sum(name.endswith(".fc1.weight") for name in weights)
    if width == 0 or width % HEAD_WIDTH:
        raise InputError(f"{path} is not shaped like Whisper's encoder")
    return Shape(width, depth)


def _fill(model: Encoder, weights: Weights, path: Path) -> None:
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(f"{path} does not fit the model: {error}") from error
