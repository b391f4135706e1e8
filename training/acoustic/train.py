"""Trains the streaming acoustic models on packed clips, and writes float checkpoints for `export`."""

import argparse
import itertools
import random
import sys
import time
from pathlib import Path

import torch

from . import checkpoints, cli, clips, sounds
from .cli import InputError
from .evaluation import Evaluation, held_out_languages
from .model import Student
from .rooms import TALK, TALK_MIX, Rooms
from .trainer import Source, Trainer
from .units import LANGUAGES
from .windows import Store

MODELS = Path(__file__).parents[2] / "models"
LEARNING_RATES = {"tiny": 7e-4, "base": 5e-4}  # at their peak

# Each source, with its windows in a batch of 32.
RECIPE = (
    (Source("en", {"en/recorded": 6, "en/synthetic": 4}), 13),
    (Source("zh", {"zh/recorded": 5, "zh/synthetic": 5}), 12),
    (Source("en", {"en/untranscribed": 1}, transcribed=False), 7),
)

CALIBRATION_BATCHES = 30
LOG_EVERY = 400  # steps
CHECKPOINTS = 4  # in a run, each with an evaluation


def plan_batch(store: Store, batch: int) -> list[Source]:
    """The source of each window: one for every source that has clips, and the rest as in the recipe."""
    if not store.has(TALK_MIX):
        raise InputError("the clips hold no recorded speech; pack some with `corpus`")
    available = [(source, share) for source, share in RECIPE if store.has(source.mix)]
    labelled = {source.language for source, _ in available if source.transcribed}
    if not labelled:
        raise InputError("the clips hold no speech with a transcript")
    for language in LANGUAGES:
        if language not in labelled:
            print(f"warning: no transcribed speech in {language}, so the models will forget it", file=sys.stderr)
    # The teacher's head can label only a language that it is taught.
    available = [(source, share) for source, share in available if source.language in labelled]

    counts = [1] * len(available)
    while sum(counts) < batch:
        filled = [(count + 0.5) / share for count, (_, share) in zip(counts, available, strict=True)]
        counts[filled.index(min(filled))] += 1
    return [source for count, (source, _) in zip(counts, available, strict=True) for _ in range(count)]


def load_students(args: argparse.Namespace) -> dict[str, Student]:
    students = {}
    for name in args.models:
        if args.from_whisper:
            students[name] = checkpoints.student_from_whisper(_start(args.from_whisper / f"whisper-{name}", "model"))
        else:
            students[name] = checkpoints.load_student(_start(args.start, f"acoustic-{name}"))
    return students


def _start(folder: Path, stem: str) -> Path:
    path = folder / f"{stem}.safetensors"
    if not path.is_file():
        raise InputError(f"cannot start from {path}: there is no such file")
    return path


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("clips", type=cli.existing_folder, nargs="+", help="folders that `corpus` and `speak` wrote")
    add("--teacher", type=cli.existing_file, required=True, help="model.safetensors of a Whisper with 80 mel bands")
    add("--out", type=cli.new_folder, required=True, help="a new folder for acoustic-NAME.safetensors")
    add("--models", nargs="+", choices=LEARNING_RATES, default=list(LEARNING_RATES), help="to train (default: both)")
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--start",
        type=Path,
        default=MODELS,
        metavar="FOLDER",
        help="go on from acoustic-NAME.safetensors in this folder, float or exported (default: the shipped models)",
    )
    start.add_argument(
        "--from-whisper", type=Path, metavar="FOLDER", help="start anew from FOLDER/whisper-NAME/model.safetensors"
    )
    add("--steps", type=cli.positive_int, default=13_000, help="updates (default: %(default)s)")
    add("--batch", type=cli.positive_int, default=32, help="windows of 30 s in a step (default: %(default)s)")
    add("--rooms", type=cli.positive_int, default=1500, help="made-up impulse responses (default: %(default)s)")
    add("--noises", type=cli.positive_int, default=900, help="made-up clatter and music clips (default: %(default)s)")
    add(
        "--nearest-talk",
        type=cli.positive_float,
        default=TALK.nearest_db,
        metavar="DB",
        help="the least that other talk is below the voice (default: %(default)s)",
    )
    add("--threads", type=cli.positive_int, help="CPU threads (default: one for each core)")
    add("--seed", type=int, default=0, help="of all random choices (default: %(default)s)")
    args = parser.parse_args()
    if args.batch < len(RECIPE):
        parser.error(f"--batch must be at least {len(RECIPE)}, a window for each kind of speech")
    if args.nearest_talk > TALK.farthest_db:
        parser.error(f"--nearest-talk must be at most {TALK.farthest_db}")
    return args


def main() -> None:
    args = parse_arguments()
    random.seed(args.seed)
    torch.manual_seed(args.seed)
    if args.threads:
        torch.set_num_threads(args.threads)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if device.type == "cuda":
        torch.set_float32_matmul_precision("high")  # TensorFloat-32
    args.out.mkdir(parents=True, exist_ok=True)

    trainer = Trainer(checkpoints.load_teacher(args.teacher), load_students(args), LEARNING_RATES, device)
    store = Store(itertools.chain(*map(clips.read, args.clips), sounds.noises(args.noises)), device)
    sources = plan_batch(store, args.batch)
    mixes = [source.mix for source in sources]
    totals = {pool: sum(entry.length for entry in entries) for pool, entries in store.pools.items()}
    print(f"training on {device}: {clips.describe(totals)}", flush=True)

    rooms = Rooms(store, args.rooms, args.nearest_talk)
    evaluation = Evaluation(store, rooms, args.batch) if held_out_languages(store) else None
    if evaluation is None:
        print("warning: no held-out speakers (they come from Common Voice), so no error rates", file=sys.stderr)
    trainer.calibrate([store.speech(mixes) for _ in range(min(CALIBRATION_BATCHES, args.steps))])

    checkpoint_steps = {args.steps * part // CHECKPOINTS for part in range(1, CHECKPOINTS + 1)}
    began = time.monotonic()
    for step in range(args.steps):
        windows = store.speech(mixes)
        losses = trainer.step(sources, windows, rooms.degrade(windows), step, args.steps)
        done = step + 1
        if step % LOG_EVERY == 0 or done in checkpoint_steps:
            summary = ", ".join(f"{name} {loss.item():.3f}" for name, loss in losses.items())
            print(f"step {done}, {time.monotonic() - began:.0f} s: {summary}", flush=True)
        if done in checkpoint_steps:
            for name, student in trainer.students.items():
                checkpoints.save_student(student, args.out / f"acoustic-{name}.safetensors")
            if evaluation is not None:
                print(evaluation.report(trainer), flush=True)


if __name__ == "__main__":
    cli.run(main)
