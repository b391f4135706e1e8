"""Makes up homes for sentences, so that the reader meets each name as known, half known and unknown."""

import json
import tomllib
from pathlib import Path
from random import Random

from ..pack import Pack, phrases
from .markup import Sentence

PACKAGE = Path(__file__).parent
# The chances that a name in a sentence is a name in the home, and a part of one.
KNOWN, PARTLY_KNOWN = 0.6, 0.15
# The chance that a word of the pack, such as "lamp", is a device's whole name.
KIND_AS_NAME = 0.15
KIND_OF_OPERATION = {"open": "cover", "close": "cover", "lock": "lock", "unlock": "lock"} | dict.fromkeys(
    "play pause next previous mute unmute".split(), "media"
)


class Furnisher:
    """The names of one language."""

    def __init__(self, code: str) -> None:
        self.code, self.space = code, " " * (code == "en")
        names = tomllib.loads((PACKAGE / f"names-{code}.toml").read_text(encoding="utf-8"))
        self.kinds = {kind: phrases(heads) for kind, heads in names.pop("kinds").items()}
        self.names = {key: phrases(text) for key, text in names.items()}
        pack = Pack(PACKAGE.parents[1] / "keywords" / f"{code}.toml")
        self.kind_words = set(pack.starting("kinds", "loose_kinds"))
        # A keyword file may not take these.
        self.reserved = set(pack.starting("roles", "actions", "helpers", "picks"))

    def kind(self, name: str, operation: str = "") -> str:
        """The kind that a device of this name would have."""
        if name.startswith(tuple(self.names["scenes"])) and not name.endswith(tuple(self.kinds["light"])):
            return "scene"
        heads = [(len(head), kind) for kind, heads in self.kinds.items() for head in heads if is_head(head, name)]
        return max(heads)[1] if heads else KIND_OF_OPERATION.get(operation, "switch")

    def is_free(self, name: str) -> bool:
        """Whether a keyword file can have the name."""
        return name.replace("'", "") not in self.reserved and name.replace(" ", "").replace("'", "").isalnum()

    def furnish(self, sentences: list[Sentence], random: Random) -> str:
        """The text of a keyword file that has some of the sentences' names, and others."""
        rooms = dict.fromkeys(random.sample(self.names["rooms"], 6))
        devices = {self.any_device(kind, random): kind for kind in self.kinds for _ in range(random.randint(0, 2))}
        devices |= dict.fromkeys(random.sample(self.names["scenes"], 2), "scene")
        values: dict[str, None] = {}
        named = {
            (piece.bracket, piece.text.strip().lower().replace("’", "'")): clause.operation
            for sentence in sentences
            for clause in sentence
            for piece in clause.pieces
        }
        for (bracket, name), operation in named.items():
            chance = random.random()
            if bracket == "[" and chance < KNOWN + PARTLY_KNOWN:
                rooms[name] = None
            elif bracket == "(" and chance < KNOWN + PARTLY_KNOWN:
                values[name] = None
            elif bracket == "{":
                kind = self.kind(name, operation)
                if chance < (KIND_AS_NAME if name in self.kind_words else KNOWN):
                    devices[name] = kind
                elif chance > 1 - PARTLY_KNOWN or name in self.kind_words:
                    devices[self.longer(name, random)] = kind

        room_names = [name for name in rooms if self.is_free(name)]
        lines = [f'language = "{self.code}"']
        lines += [f"rooms.r{at}.names = {quoted([name])}" for at, name in enumerate(room_names)]
        for at, (name, kind) in enumerate(devices.items()):
            if self.is_free(name) and name not in rooms:
                kind = "own" if kind == "switch" and random.random() < 0.3 else kind
                room = f"r{random.randrange(len(room_names))}"
                lines.append(f'devices.d{at} = {{ kind = "{kind}", room = "{room}", names = {quoted([name])} }}')
        own = [name for name in values if self.is_free(name) and name not in rooms and name not in devices]
        lines.append('devices.d = { kind = "own" }')
        lines.append(f"kinds.own.attributes.a.values = {quoted(own or ['v'])}")
        return "\n".join(lines)

    def any_device(self, kind: str, random: Random) -> str:
        """A name for a device of this kind."""
        head = random.choice(self.kinds[kind])
        return self.longer(head, random) if random.random() < 0.6 else head

    def longer(self, name: str, random: Random) -> str:
        """A name with one word more."""
        words = name.split(" ")
        words.insert(random.randrange(len(words)), random.choice(self.names[random.choice(["modifiers", "rooms"])]))
        return self.space.join(words)


def is_head(head: str, name: str) -> bool:
    """Whether a name ends in this word, but for a plural's ending or a number."""
    name = name.rstrip(" 0123456789")
    return any(name == word or name.endswith(f" {word}" if word.isascii() else word) for word in (head, f"{head}s"))


def quoted(names: list[str]) -> str:
    """A TOML array."""
    return json.dumps(names, ensure_ascii=False)
