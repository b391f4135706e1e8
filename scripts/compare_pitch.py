#!/usr/bin/env python3
"""Compare Sayso's pitch tracker with Praat's: compare_pitch.py RECORDING...

Needs `pip install praat-parselmouth soundfile`, and 16 kHz mono recordings. Run it from the project's root.
"""

import json
import subprocess
import sys

import parselmouth
import soundfile

GROSS = 0.2  # share of Praat's pitch


def main(files: list[str]) -> None:
    command = ["cargo", "run", "--quiet", "--release", "--example", "pitch_track", "--", *files]
    tracks = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    pairs = []
    for file, line in zip(files, tracks, strict=True):
        ours, praat = json.loads(line), parselmouth.Sound(*soundfile.read(file)).to_pitch(time_step=0.01)
        frames = zip(praat.xs(), praat.selected_array["frequency"], strict=True)
        pairs += [(ours[round(time * 100)], theirs) for time, theirs in frames if round(time * 100) < len(ours)]
    voiced = [(ours, theirs) for ours, theirs in pairs if ours and theirs]
    gross = sum(abs(ours / theirs - 1) > GROSS for ours, theirs in voiced) / len(voiced)
    voicing = sum(bool(ours) != bool(theirs) for ours, theirs in pairs) / len(pairs)
    print(f"{len(voiced)} frames voiced in both: {gross:.2%} differ grossly; voicing differs on {voicing:.2%} of all")


if __name__ == "__main__":
    main(sys.argv[1:])
