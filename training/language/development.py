"""The development sentences, with their home's names replaced by classes. Nothing is trained on them."""

import json
import tomllib
from pathlib import Path

from ..pack import Pack
from .tokens import ATTRIBUTE, PLACE, SCENE, THING, VALUE, VERB, Sentence, Tokeniser

HOMES = {"en": "cottage-en", "zh": "villa-zh"}


def read_names(path: Path) -> dict[str, str]:
    """The class of each name in a keyword file."""
    home = tomllib.loads(path.read_text(encoding="utf-8"))
    names = dict.fromkeys(home["words"]["set"], VERB)
    for kind in home["kinds"].values():
        for key, attribute in kind["attributes"].items():
            names |= dict.fromkeys([key, *attribute.get("names", [])], ATTRIBUTE)
            names |= dict.fromkeys(attribute.get("values", []), VALUE)
    for key, device in home["devices"].items():
        names |= dict.fromkeys(device.get("names", [key]), SCENE if device["kind"] == "scene" else THING)
    for key, room in home["rooms"].items():
        names |= dict.fromkeys([key, room.get("floor", key), *room.get("names", [])], PLACE)
    return {name.lower().replace("_", " "): token for name, token in names.items()}


def read_development(folder: Path, code: str, pack: Pack, tokeniser: Tokeniser) -> list[Sentence]:
    """Every turn of a language's development dialogues."""
    names = dict.fromkeys(pack.lists["common.places"], PLACE) | read_names(folder / f"{HOMES[code]}.toml")
    lines = (folder / f"{HOMES[code]}.jsonl").read_text(encoding="utf-8").splitlines()
    turns = (turn.replace("*", "") for line in lines for turn in json.loads(line)["say"])
    return list(filter(None, (tokeniser.tokenise(turn, names) for turn in turns)))
