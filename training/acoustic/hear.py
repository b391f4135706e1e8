"""Prints the likeliest units of a clip. Its log-probabilities are the reference for the program's own inference."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from . import audio, checkpoints, cli
from .audio import Samples
from .decoding import greedy
from .features import filterbank, stream_mel
from .model import DEFAULT_CHUNK, FRAME_SAMPLES, Student
from .units import LANGUAGES, UNITS

TAIL_FRAMES = 6  # of silence after the clip, since a streaming model gives its last unit late


def log_probabilities(student: Student, samples: Samples, language: str, chunk: int = DEFAULT_CHUNK) -> Tensor:
    """[steps of 20 ms, the language's units]."""
    to_whole_frame = -len(samples) % FRAME_SAMPLES
    padded = np.pad(samples, (0, to_whole_frame + TAIL_FRAMES * FRAME_SAMPLES))
    with torch.no_grad():
        logits, _ = student(stream_mel(torch.from_numpy(padded)[None], filterbank()), chunk)
    return torch.log_softmax(logits[0, :, LANGUAGES.index(language), : len(UNITS[language])], -1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=cli.existing_file, help="a float checkpoint, or a file that export wrote")
    parser.add_argument("language", choices=LANGUAGES, help="whose units to give")
    parser.add_argument("clip", type=cli.existing_file, help="a sound file")
    parser.add_argument("--out", type=Path, help="a .npy file for the log-probabilities, [steps, units]")
    parser.add_argument(
        "--chunk", type=cli.positive_int, default=DEFAULT_CHUNK, help="in frames of 40 ms (default: %(default)s)"
    )
    args = parser.parse_args()

    student = checkpoints.load_student(args.model).eval()
    log_probs = log_probabilities(student, audio.decode(args.clip), args.language, args.chunk)
    print(*(UNITS[args.language][unit] for unit in greedy(log_probs[None])[0]))
    if args.out:
        np.save(args.out, log_probs.numpy())


if __name__ == "__main__":
    cli.run(main)
