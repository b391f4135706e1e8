"""Packs a corpus of speech or noise for training: decodes, trims and labels its clips."""

import argparse
import csv
import random
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import audio, cli, clips, units
from .audio import Samples
from .cli import InputError
from .clips import Clip

SOUND_SUFFIXES = {".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wav"}
HELD_OUT_ONE_IN = 25  # Common Voice speakers
SILENT_PEAK = 1e-3  # -60 dBFS

TRIM_BLOCK = 320  # samples: 20 ms
TRIM_BLOCKS_BEFORE = 10  # kept before the first loud block
TRIM_BLOCKS_AFTER = 11  # kept after the last one


@dataclass(frozen=True)
class Recording:
    path: Path
    text: str = ""  # empty if there is no transcript
    held_out: bool = False


def sound_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in SOUND_SUFFIXES and path.is_file())


def with_transcripts(folder: Path, pattern: str) -> Iterator[Recording]:
    """For corpora whose transcripts are lines of a file's stem, white space and the text."""
    tables = sorted(folder.rglob(pattern))
    if not tables:
        raise InputError(f"{folder} has no transcripts (files named {pattern})")
    texts = {}
    for table in tables:
        for line in cli.read_lines(table):
            stem, *words = line.split()
            texts[stem] = " ".join(words)
    for path in sound_files(folder):
        yield Recording(path, texts.get(path.stem, ""))


def librispeech(folder: Path) -> Iterator[Recording]:
    return with_transcripts(folder, "*.trans.txt")


def speechocean(folder: Path) -> Iterator[Recording]:
    return with_transcripts(folder, "text")


def common_voice(folder: Path) -> Iterator[Recording]:
    rows = {}
    for name in ("validated", "other", "train", "dev", "test"):
        rows.update(common_voice_table(folder / f"{name}.tsv"))
    if not rows:
        raise InputError(f"{folder} has no rows in validated.tsv or a like table; name the folder of one language")
    # Listeners found that these clips do not match their sentences. They are still speech.
    for name, row in common_voice_table(folder / "invalidated.tsv").items():
        rows[name] = row | {"sentence": ""}
    for path in sound_files(folder):
        if path.name not in rows:
            yield Recording(path)
            continue
        row = rows[path.name]
        # By a hash of the speaker, so that every release of the corpus holds out the same people.
        held_out = zlib.crc32(row["client_id"].encode()) % HELD_OUT_ONE_IN == 0
        yield Recording(path, row["sentence"], held_out)


def common_voice_table(path: Path) -> dict[str, dict[str, str]]:
    """The rows by their clips' file names. Empty if there is no such table."""
    if not path.is_file():
        return {}
    reader = csv.DictReader(cli.read_lines(path), delimiter="\t", quoting=csv.QUOTE_NONE, restval="")
    if not {"client_id", "path", "sentence"} <= set(reader.fieldnames or ()):
        raise InputError(f"{path} needs the columns client_id, path and sentence")
    return {row["path"]: row for row in reader}


def speech_commands(folder: Path) -> Iterator[Recording]:
    for path in sound_files(folder):
        word = path.parent.name
        if path.parent != folder and word != "_background_noise_":
            yield Recording(path, word)


def noise(folder: Path) -> Iterator[Recording]:
    return (Recording(path) for path in sound_files(folder))


LAYOUTS: dict[str, Callable[[Path], Iterator[Recording]]] = {
    "librispeech": librispeech,
    "common-voice": common_voice,
    "speechocean": speechocean,
    "speech-commands": speech_commands,
    "noise": noise,
}


def trim(samples: Samples) -> Samples:
    """Cuts the quiet from both ends. Empty if nothing stands out."""
    blocks = len(samples) // TRIM_BLOCK
    if blocks == 0:
        return samples[:0]
    levels = samples[: blocks * TRIM_BLOCK].reshape(blocks, TRIM_BLOCK).std(1)
    # Loud is about 10 dB over the background, but from 28 to 14 dB under the peak whatever the background is.
    background = np.percentile(levels, 5)
    threshold = np.clip(3 * background, 0.04 * levels.max(), 0.2 * levels.max())
    loud = np.flatnonzero(levels > threshold)
    if len(loud) == 0:
        return samples[:0]
    first = max(0, loud[0] - TRIM_BLOCKS_BEFORE)
    end = loud[-1] + 1 + TRIM_BLOCKS_AFTER
    return samples[first * TRIM_BLOCK : end * TRIM_BLOCK]


def make_clip(recording: Recording, language: str | None) -> Clip:
    """`language` is None for noise. Raises InputError for a recording that cannot be used."""
    samples = audio.decode(recording.path)
    if language is not None:
        samples = trim(samples)
    if len(samples) == 0 or np.abs(samples).max() < SILENT_PEAK:
        raise InputError(f"{recording.path} is silent")
    if language is None:
        return Clip(clips.NOISE, clips.normalise(samples), [])
    if len(samples) > clips.LONGEST_SPEECH:
        raise InputError(f"{recording.path} is longer than {clips.LONGEST_SPEECH // audio.RATE} s")
    labels = units.from_text(recording.text, language)
    if recording.held_out and not labels:
        raise InputError(f"{recording.path} is of a held-out speaker and has no usable transcript")
    if recording.held_out:
        kind = "held-out"
    else:
        kind = "recorded" if labels else "untranscribed"
    return Clip(f"{language}/{kind}", clips.normalise(samples), labels)


def usable_clips(recordings: Iterable[Recording], language: str | None, hours: float | None) -> Iterator[Clip]:
    total = 0
    for recording in recordings:
        try:
            clip = make_clip(recording, language)
        except InputError as error:
            print(f"skipped: {error}", file=sys.stderr)
            continue
        yield clip
        total += len(clip.samples)
        if hours is not None and total >= hours * clips.HOUR:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layout", choices=LAYOUTS, help="how the corpus is laid out")
    parser.add_argument("folder", type=cli.existing_folder, help="the corpus")
    parser.add_argument("--out", type=cli.new_folder, required=True, help="a new folder for the packed clips")
    parser.add_argument("--language", choices=units.LANGUAGES, help="needed for common-voice; the others are English")
    parser.add_argument("--hours", type=cli.positive_float, help="take a random part of this length (default: all)")
    parser.add_argument("--seed", type=int, default=0, help="chooses that part (default: %(default)s)")
    args = parser.parse_args()
    if args.layout == "common-voice" and args.language is None:
        parser.error("common-voice needs --language")
    if args.layout != "common-voice" and args.language not in (None, "en"):
        parser.error(f"--language {args.language} is only for common-voice")

    recordings = list(LAYOUTS[args.layout](args.folder))
    if not recordings:
        raise InputError(f"{args.folder} holds no sound files in the layout {args.layout}")
    random.Random(args.seed).shuffle(recordings)
    language = None if args.layout == "noise" else args.language or "en"
    clips.write(usable_clips(recordings, language, args.hours), args.out)


if __name__ == "__main__":
    cli.run(main)
