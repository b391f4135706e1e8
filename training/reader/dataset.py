"""Turns sentences into arrays. The features come from `sayso` itself, so they are those that it will see in use."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np

from . import generate, markup, vectors
from .homes import Furnisher
from .targets import lay_out, targets

SENTENCES_PER_HOME = 60
MOST_STEPS, MOST_FEATURES = 40, 20
# A text with no pretrained vector gets one of its own if it comes this often. There is room for so many.
LEAST_COUNT, MOST_LEARNT = 24, 3500
FOLDED = {"en": "[a-z]+", "zh": "[\u4e00-\u9fff]"}


def written_words(code: str) -> list[str]:
    """The words of our own sentences, which all get a pretrained vector."""
    pieces = (piece.text for sentence in markup.written(code) for clause in sentence for piece in clause.pieces)
    return list(dict.fromkeys(re.findall(FOLDED[code], " ".join(pieces).lower().replace("'", ""))))


def write(code: str, text: Path, sayso: Path, cache: Path, seed: int) -> None:
    """Writes `cache/data-CODE.npz`. The pretrained vectors are kept beside it."""
    distilled = cache / f"vectors-{code}.npz"
    if not distilled.exists():
        found = vectors.distil(code, written_words(code), text)
        np.savez(distilled, words=found[0], vectors=found[1].astype(np.float16))
    words = np.load(distilled)["words"].tolist()
    random, furnisher = Random(seed), Furnisher(code)
    any_words = [word for word in words[len(words) // 4 :] if len(word) > 1] + ["xq", "zorb", "vk9"] * 1000 * (
        code == "en"
    )
    sentences: list[markup.Sentence] = generate.sentences(furnisher, text, any_words, random)
    batches = [sentences[at : at + SENTENCES_PER_HOME] for at in range(0, len(sentences), SENTENCES_PER_HOME)]
    lines = (
        json.dumps(
            {"home": furnisher.furnish(own, random), "sentences": [lay_out(one, furnisher.space)[0] for one in own]}
        )
        for own in batches
    )
    run = subprocess.run([sayso, "train", "features"], input="\n".join(lines), stdout=subprocess.PIPE, text=True)
    if run.returncode:
        raise SystemExit("sayso gave no features")
    pairs = zip(sentences, map(json.loads, run.stdout.splitlines()), strict=True)
    rows = [(sentence, steps) for sentence, steps in pairs if 0 < len(steps) <= MOST_STEPS]

    counts = Counter(feature for _, steps in rows for _, _, features in steps for feature in features)
    known = set(words)
    learnt = [name for name, count in counts.most_common() if name not in known and count >= LEAST_COUNT]
    names = [
        "",
        *words,
        *[name for name in learnt if name[0] != "#"][:MOST_LEARNT],
        *sorted(name for name in learnt if name[0] == "#"),
    ]
    ids = {name: at for at, name in enumerate(names)}
    steps = [[ids[name] for name in features if name in ids] for _, steps in rows for _, _, features in steps]
    np.savez_compressed(
        cache / f"data-{code}.npz",
        names=names,
        is_held=[sentence[0].is_held for sentence, _ in rows],
        lengths=np.array([len(steps) for _, steps in rows], np.uint8),
        features=np.array([(own + [0] * MOST_FEATURES)[:MOST_FEATURES] for own in steps], np.uint16),
        targets=np.array(
            [row for sentence, steps in rows for row in targets(sentence, furnisher.space, steps)], np.int8
        ),
    )
