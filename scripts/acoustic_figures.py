#!/usr/bin/env python3
"""Write tests/audio/acoustic.json: what the streaming models give in f32, for the test of the int8 forward pass.

Run it from the project's root, with training/requirements.txt installed:

    PYTHONPATH=. scripts/acoustic_figures.py TINY.safetensors BASE.safetensors
"""

import json
import sys
from pathlib import Path

import numpy as np
import soundfile

from training.acoustic.checkpoints import load_student
from training.acoustic.hear import log_probabilities

CLIPS = ["tests/audio/command.ogg", "assets/talk.ogg", "tests/audio/unlock.ogg"]
# Units that are kept for each step.
LIKELIEST = 2

samples = np.concatenate([soundfile.read(clip, dtype="float32")[0] for clip in CLIPS])
references = []
for size, checkpoint in zip(("tiny", "base"), sys.argv[1:], strict=True):
    student = load_student(Path(checkpoint)).eval()
    for language in ("en", "zh"):
        rows = log_probabilities(student, samples, language, chunk=8).numpy()
        steps = [
            [[int(unit), round(float(row[unit] - row.max()), 1)] for unit in np.argsort(-row)[:LIKELIEST]]
            for row in rows
        ]
        references.append({"size": size, "language": language, "steps": steps})
Path("tests/audio/acoustic.json").write_text(json.dumps(references, separators=(",", ":")) + "\n")
