"""The losses and the optimiser.

Each student learns from degraded sound in two ways: by CTC, and by predicting what the teacher makes of the clean
sound (feature distillation). A small CTC head on the teacher labels the speech that has no transcript.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .decoding import greedy
from .features import filterbank, whisper_mel
from .model import POSITIONS, STEPS_PER_FRAME, Student, Teacher
from .units import LANGUAGES, MOST_UNITS, UNITS
from .windows import Mix, Windows

CHUNKS = (4, 6, 8, 8, 8, 12, 16)  # frames; one is drawn for each step
TARGET_LIMIT = 6  # standard deviations: Whisper's states have outliers
DISTILLATION_WEIGHTS = (3, 1)  # at the start and at the end of the run
PSEUDO_LABELS_FROM = 600  # steps, until which the teacher's head reads too badly
PSEUDO_LABEL_WEIGHT = 0.6
IMPOSSIBLE = -1e4  # the logit of an output that a language does not use

TEACHER_HEAD_LEARNING_RATE = 1e-3
WARM_UP_STEPS = 300
DECAY_SHARE = 0.65  # the last part of the run, in which the learning rate falls linearly
ADAM_BETAS = (0.9, 0.98)
WEIGHT_DECAY = 0.02
GRADIENT_NORM_LIMIT = 1.0

TEACHER = "teacher"  # its name among the students' in reports


@dataclass(frozen=True)
class Source:
    """What a window of the batch is made of."""

    language: str
    mix: Mix
    transcribed: bool = True


class TeacherHead(nn.Module):
    """Reads units from the teacher's states."""

    def __init__(self, teacher_width: int, width: int = 512) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Dropout(0.15),
            nn.Conv1d(teacher_width, width, kernel_size=5, padding=2),
            nn.GELU(),
            nn.Dropout(0.1),
            nn.Conv1d(width, width, kernel_size=5, padding=2),
            nn.GELU(),
            nn.Conv1d(width, len(LANGUAGES) * MOST_UNITS, kernel_size=1),
        )

    def forward(self, states: Tensor) -> Tensor:
        """[batch, steps, width] to logits, [batch, steps, languages, units]."""
        logits = self.layers(states.transpose(1, 2)).transpose(1, 2)
        return torch.unflatten(logits, -1, (len(LANGUAGES), MOST_UNITS))


class Projection(nn.Module):
    """Predicts the teacher's states from a student's. It is used only in training."""

    def __init__(self, student_width: int, teacher_width: int, width: int = 1024) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(student_width, width), nn.GELU(), nn.Linear(width, STEPS_PER_FRAME * teacher_width)
        )

    def forward(self, states: Tensor) -> Tensor:
        """[batch, frames, the student's width] to [batch, steps, the teacher's width]."""
        return torch.unflatten(self.layers(states), -1, (STEPS_PER_FRAME, -1)).flatten(1, 2)


class Trainer:
    """Trains several students at once, so that they share the cost of the teacher and of augmentation."""

    def __init__(
        self, teacher: Teacher, students: dict[str, Student], learning_rates: dict[str, float], device: torch.device
    ) -> None:
        self.device = device
        self.on_gpu = device.type == "cuda"
        self.teacher_dtype = torch.bfloat16 if self.on_gpu else torch.float32
        self.teacher = teacher.eval().requires_grad_(False).to(device, self.teacher_dtype)
        self.teacher_head = TeacherHead(teacher.width).to(device)
        self.students = {name: student.to(device) for name, student in students.items()}
        self.projections = {
            name: Projection(student.width, teacher.width).to(device) for name, student in students.items()
        }
        if self.on_gpu:
            for model in (teacher, *students.values()):
                for layer in model.layers:
                    layer.compile(dynamic=False)

        self.filters = filterbank().to(device)
        self.target_mean = torch.zeros(1, device=device)
        self.target_deviation = torch.ones(1, device=device)
        self.unused_outputs = torch.zeros(len(LANGUAGES), MOST_UNITS, device=device)
        for index, language in enumerate(LANGUAGES):
            self.unused_outputs[index, len(UNITS[language]) :] = IMPOSSIBLE

        groups = [{"params": list(self.teacher_head.parameters()), "peak": TEACHER_HEAD_LEARNING_RATE}]
        for name, student in students.items():
            parameters = [*student.parameters(), *self.projections[name].parameters()]
            groups.append({"params": parameters, "peak": learning_rates[name]})
        self.optimiser = torch.optim.AdamW(groups, betas=ADAM_BETAS, weight_decay=WEIGHT_DECAY, fused=self.on_gpu)

    def calibrate(self, batches: Sequence[Windows]) -> None:
        """Measures the teacher's states, to standardise them as targets.

        The mean is taken for each position. That removes the teacher's position encoding, which a student cannot know.
        """
        means, squares = [], []
        for windows in batches:
            states = self._teacher_states(windows.audio)
            means.append(states.mean(0))
            squares.append(states.square().mean(0))
        self.target_mean = torch.stack(means).mean(0)
        variance = torch.stack(squares).mean(0) - self.target_mean.square()
        self.target_deviation = variance.mean(0).clamp_min(1e-8).sqrt()

    def step(
        self, sources: Sequence[Source], windows: Windows, mel: Tensor, step: int, steps: int
    ) -> dict[str, Tensor]:
        """One update from the clean `windows` and their degraded `mel`. `step` counts from 0. Gives the losses."""
        targets = self._targets(windows.audio)
        teacher_log_probs = self._read_targets(targets, sources)

        labels = list(windows.labels)
        use_pseudo_labels = step >= PSEUDO_LABELS_FROM
        if use_pseudo_labels:
            rows = [row for row, source in enumerate(sources) if not source.transcribed]
            for row, reading in zip(rows, greedy(teacher_log_probs[rows]), strict=True):
                labels[row] = reading
        # The teacher's head never learns from its own reading.
        teacher_weights = torch.tensor([float(source.transcribed) for source in sources], device=self.device)
        student_weights = teacher_weights.clamp_min(PSEUDO_LABEL_WEIGHT if use_pseudo_labels else 0)

        progress = step / steps
        first_weight, last_weight = DISTILLATION_WEIGHTS
        distillation_weight = first_weight + (last_weight - first_weight) * progress
        total = _ctc_loss(teacher_log_probs, labels, teacher_weights)
        losses = {f"{TEACHER} ctc": total.detach()}
        chunk = random.choice(CHUNKS)
        for name in self.students:
            log_probs, states = self._run_student(name, mel, chunk, sources)
            ctc = _ctc_loss(log_probs, labels, student_weights)
            distillation = self._distillation_loss(name, states, targets, windows.in_clip)
            total = total + ctc + distillation_weight * distillation
            losses[f"{name} ctc"] = ctc.detach()
            losses[f"{name} distillation"] = distillation.detach()

        torch.autograd.backward(total)
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak"] * min((step + 1) / WARM_UP_STEPS, 1, (1 - progress) / DECAY_SHARE)
            nn.utils.clip_grad_norm_(group["params"], GRADIENT_NORM_LIMIT)
        self.optimiser.step()
        self.optimiser.zero_grad()
        return losses

    def teacher_hears(self, audio: Tensor, sources: Sequence[Source]) -> list[list[int]]:
        self.teacher_head.eval()
        with torch.no_grad():
            heard = greedy(self._read_targets(self._targets(audio), sources))
        self.teacher_head.train()
        return heard

    def student_hears(self, name: str, mel: Tensor, chunk: int, sources: Sequence[Source]) -> list[list[int]]:
        with torch.no_grad():
            log_probs, _ = self._run_student(name, mel, chunk, sources)
        return greedy(log_probs)

    def _mixed_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.on_gpu)

    def _teacher_states(self, audio: Tensor) -> Tensor:
        with torch.no_grad():
            states: Tensor = self.teacher(whisper_mel(audio, self.filters).to(self.teacher_dtype))
        return states.float()

    def _targets(self, audio: Tensor) -> Tensor:
        standardised = (self._teacher_states(audio) - self.target_mean) / self.target_deviation
        return standardised.clamp(-TARGET_LIMIT, TARGET_LIMIT)

    def _read_targets(self, targets: Tensor, sources: Sequence[Source]) -> Tensor:
        with self._mixed_precision():
            logits = self.teacher_head(targets)
        return self._log_probs(logits, sources)

    def _run_student(self, name: str, mel: Tensor, chunk: int, sources: Sequence[Source]) -> tuple[Tensor, Tensor]:
        # Positions start anywhere and wrap, as they do in an endless stream.
        first_positions = torch.randint(POSITIONS, (len(mel), 1), device=self.device)
        with self._mixed_precision():
            logits, states = self.students[name](mel, chunk, first_positions)
        return self._log_probs(logits, sources), states

    def _log_probs(self, logits: Tensor, sources: Sequence[Source]) -> Tensor:
        """Picks each window's language: [batch, steps, languages, units] to [batch, steps, units]."""
        rows = torch.arange(len(sources), device=self.device)
        languages = torch.tensor([LANGUAGES.index(source.language) for source in sources], device=self.device)
        return (logits[rows, :, languages].float() + self.unused_outputs[languages, None]).log_softmax(-1)

    def _distillation_loss(self, name: str, states: Tensor, targets: Tensor, in_clip: Tensor) -> Tensor:
        """The mean squared error, without the pauses between clips."""
        with self._mixed_precision():
            predicted = self.projections[name](states)
        errors = F.mse_loss(predicted.float(), targets, reduction="none").mean(-1)
        return (errors * in_clip).sum() / in_clip.sum().clamp_min(1)


def _ctc_loss(log_probs: Tensor, labels: list[list[int]], weights: Tensor) -> Tensor:
    """The weighted sum over the windows, for each unit of their labels."""
    units = torch.tensor([unit for row in labels for unit in row], dtype=torch.long, device=log_probs.device)
    batch, steps, _ = log_probs.shape
    losses = F.ctc_loss(
        log_probs.transpose(0, 1),
        units,
        input_lengths=torch.full((batch,), steps),
        target_lengths=torch.tensor([len(row) for row in labels]),
        reduction="none",
        zero_infinity=True,
    )
    return (losses * weights).sum() / max(1, len(units))
