"""Sentences that people wrote.

`corpus-labels` holds our labels for rows about the home, without their text. A line is a row's number, counted from 0,
and its markup, in which each piece of text is replaced by the count of its characters, spaces left out.
"""

import json
import re
from pathlib import Path
from random import Random

from . import markup
from .markup import Clause, Piece, Sentence

LABELS = Path(__file__).parent / "corpus-labels"
FILES = {"en": ("massive-en", "mindmeld", "thingpedia", "clinc150"), "zh": ("massive-zh",)}
# Rows with these intents are about the home, or may be. Only those that have labels are used.
UNCLEAR = re.compile(
    r"iot|audio_volume|volume-control|smart_home|music_settings|unknown|play_radio|times_and_dates.specify"
    r"|(change_volume|next_song|yes|no|maybe|cancel|whisper_mode)$"
)
HELD_EVERY = 8
TALK = re.compile(r"greeting|general_greet|music_(dis)?likeness|(thank_you|goodbye)$")


def fill(sentence: Sentence, text: str) -> Sentence:
    """Puts the text in the place of its counts."""
    for piece in (piece for clause in sentence for piece in clause.pieces):
        found = re.match(rf"(\s*\S){{{int(piece.text.strip() or 0)}}}", text)
        if not found:
            raise SystemExit(f"the labels do not fit the row that ends in `{text}`")
        piece.text, text = found[0], text[found.end() :]
    return sentence


def read(folder: Path, code: str, random: Random) -> tuple[list[Sentence], list[Sentence]]:
    """A language's rows that have labels, and those that are not about the home."""
    home, other = [], []
    for name in FILES[code]:
        rows = [json.loads(line) for line in (folder / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]
        for line in (LABELS / f"{name}.txt").read_text(encoding="utf-8").splitlines():
            number, labels = line.split(" ", 1)
            home.append(fill(markup.parse(labels), rows[int(number)]["text"]))
            home[-1][0].is_held = int(number) % HELD_EVERY == 0
        for row in rows:
            if not UNCLEAR.match(row["intent"]):
                act = "say" if TALK.match(row["intent"]) else "other"
                other.append([Clause(act, "none", "none", [Piece(row["text"])])])
    random.shuffle(other)
    return home, other
