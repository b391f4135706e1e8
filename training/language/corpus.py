"""Reads the text that people wrote, and parts what is about the home from the rest."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from ..pack import Pack
from .opposites import opposite
from .tokens import PLACE, THING, Sentence, Tokeniser

FILES = {"en": ("massive-en", "mindmeld", "thingpedia", "clinc150"), "zh": ("massive-zh",)}
HOME_INTENT = re.compile(r"iot|audio_volume|volume-control|smart_home|music_settings|(change_volume|next_song|yes|no)$")
SLOT_CLASSES = {"house_place": PLACE, "location": PLACE, "device_type": THING, "appliance": THING, "name": THING}
# Slot values that the corpora call a room or a device, but that no home would.
NOT_NAMES = set("room home back front side main door living floor power coffee 房间 房子 屋子 家 屋 这里".split())
# MindMeld has over a thousand rows of each, far more than a unit hears.
THINNED = {"smart_home.specify_location": 0.15, "times_and_dates.specify_time": 0.3, "greeting.greet": 0.3}
# Names that start with one of the pack's common things, and would be left half replaced.
LONGER_THINGS = ("vacuum cleaner", "robot vacuum cleaner", "扫地机器人", "吸尘器机器人")
PROSE_SENTENCES = 5000


@dataclass
class Corpus:
    """Tokenised rows."""

    home: list[Sentence]
    other: list[Sentence]


class Names:
    """Decides which phrases of a row about the home stand for a class."""

    def __init__(self, pack: Pack) -> None:
        self.common = dict.fromkeys(pack.lists["common.places"], PLACE)
        self.common |= dict.fromkeys([*pack.lists["common.things"], *LONGER_THINGS], THING)
        self.plain = NOT_NAMES | set(pack.starting("kinds", "roles.house", "roles.here"))
        # "The tv" or "the lamp" is a name in one home and a kind in the next.
        self.either = pack.starting("kinds.tv", "kinds.speaker", "loose_kinds.light", "loose_kinds.climate")

    def of_row(self, slots: list[dict[str, str]], random: Random) -> dict[str, str]:
        """The pack's common names and the row's own."""
        own = {slot["value"].lower(): SLOT_CLASSES[slot["type"]] for slot in slots if slot["type"] in SLOT_CLASSES}
        names = {name: token for name, token in own.items() if self.is_name(name)} | self.common
        if random.random() < 0.5:
            return names | dict.fromkeys(self.either, THING)
        return {name: token for name, token in names.items() if name not in self.either}

    def is_name(self, value: str) -> bool:
        """Whether a slot holds one name, and not a kind or a phrase such as "all lights" or "porch light"."""
        parts = ("all ", "所有", *self.common)
        phrase = value.startswith(parts) and value.endswith(tuple(self.plain))
        return bool(value) and value not in self.plain and not phrase


def read_prose(path: Path) -> Iterator[str]:
    """The sentences of the Helsinki Prosody Corpus, cut at full stops and the like."""
    for recording in path.read_text(encoding="utf-8").split("<file>")[1:]:
        words = (line.split("\t")[0] for line in recording.splitlines()[1:])
        yield from re.split("[.;:!?]", " ".join(words))


def read_corpus(folder: Path, code: str, pack: Pack, tokeniser: Tokeniser, random: Random) -> Corpus:
    """A language's rows. Names stay plain words outside the home, where "the office" or "my car" is no device."""
    names = Names(pack)
    home, other = [], []
    for file in FILES[code]:
        for line in (folder / f"{file}.jsonl").read_text(encoding="utf-8").splitlines():
            row = json.loads(line)
            if random.random() >= THINNED.get(row["intent"], 1.0):
                continue
            if HOME_INTENT.match(row["intent"]):
                sentence = tokeniser.tokenise(row["text"], names.of_row(row["slots"], random))
                home += [sentence, opposite(sentence)]
            else:
                other.append(tokeniser.tokenise(row["text"], {}))
    if code == "en":
        prose = list(read_prose(folder / "word-prominence.txt"))
        other += [tokeniser.tokenise(text, {}) for text in random.sample(prose, min(PROSE_SENTENCES, len(prose)))]
    return Corpus(list(filter(None, home)), list(filter(None, other)))
