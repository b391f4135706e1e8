#!/usr/bin/env python3
"""Make pairs of recordings with contrastive stress on one or the other of two neighbouring words.

    stress.py KEYWORD_FILE OUT_FOLDER RECORDING...

English word times come from wav2vec 2.0, and Mandarin ones from `sayso hear`.
Praat's PSOLA then raises and lengthens the word, and lowers what follows.
In the cases.jsonl, each case's first span is the stressed word.
Needs `pip install praat-parselmouth soundfile torch transformers`. Run it from the project's root.
"""

import json
import random
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import parselmouth
import soundfile
from parselmouth.praat import call

RATE = 16_000
Span = tuple[float, float]
Samples = npt.NDArray[np.float64]


def heard_words(home: Path, files: list[str]) -> list[tuple[str, list[dict[str, Any]]]]:
    command = ["target/release/sayso", "hear", "--json", "--no-wake", "--home", str(home), *files]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return [(result["file"], result["words"]) for result in map(json.loads, lines)]


def aligned_words(files: list[str]) -> list[tuple[str, list[dict[str, Any]]]]:
    from transformers import pipeline

    recognise = pipeline("automatic-speech-recognition", "facebook/wav2vec2-base-960h")
    aligned = []
    for file in files:
        chunks = recognise(soundfile.read(file, dtype="float32")[0], return_timestamps="word")["chunks"]
        # Its letters are spikes, which lie inside their sounds.
        words = [
            {"text": c["text"], "start": c["timestamp"][0] - 0.04, "end": c["timestamp"][1] + 0.02} for c in chunks
        ]
        aligned.append((file, words))
    return aligned


def stress(samples: Samples, span: Span, semitones: float, decibels: float, stretch: float) -> Samples:
    start, end = span
    times = np.arange(len(samples)) / RATE
    gain = np.interp(times, [start - 0.03, start, end, end + 0.03], [0, decibels, decibels, -decibels / 3])
    manipulation = call(parselmouth.Sound(samples * 10 ** (gain / 20), RATE), "To Manipulation", 0.01, 75, 600)
    pitch = call(manipulation, "Extract pitch tier")
    call(pitch, "Shift frequencies", start, end, semitones, "semitones")
    call(pitch, "Shift frequencies", end, times[-1] + 1, -semitones / 4, "semitones")
    call([pitch, manipulation], "Replace pitch tier")
    duration = call(manipulation, "Extract duration tier")
    for time, factor in ((start - 0.001, 1), (start, stretch), (end, stretch), (end + 0.001, 1)):
        call(duration, "Add point", time, factor)
    call([duration, manipulation], "Replace duration tier")
    stressed: Samples = call(manipulation, "Get resynthesis (overlap-add)").values[0]
    return stressed * (0.6 / float(np.abs(stressed).max()))


def main(home: Path, out: Path, files: list[str]) -> None:
    rng = random.Random(0)
    cases: list[dict[str, Any]] = []
    out.mkdir(parents=True, exist_ok=True)
    is_mandarin = tomllib.loads(home.read_text()).get("language") == "zh"
    size = 2 if is_mandarin else 1  # a Mandarin word is two characters
    for file, words in heard_words(home, files) if is_mandarin else aligned_words(files):
        spans = [(words[at]["start"], words[at + size - 1]["end"]) for at in range(0, len(words) - size + 1, size)]
        pairs = [pair for pair in zip(spans, spans[1:], strict=False) if all(b - a > 0.12 for a, b in pair)]
        for pair in rng.sample(pairs, min(len(pairs), size)):
            for first, second in (pair, pair[::-1]):
                stretch = rng.uniform(1.15, 1.4)
                sound = stress(soundfile.read(file)[0], first, rng.uniform(3, 6), rng.uniform(2, 5), stretch)
                gained = (stretch - 1) * (first[1] - first[0])
                moved = [[first[0], first[1] + gained], [time + gained * (second > first) for time in second]]
                name = f"{len(cases):03}.wav"
                soundfile.write(out / name, sound, RATE)
                cases.append({"file": name, "home": str(home.resolve()), "spans": moved})
    (out / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
