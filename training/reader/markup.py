"""Labelled sentences, written as `labels.md` describes."""

import re
from dataclasses import dataclass
from pathlib import Path

# In the order of the network's outputs, which `src/parse/labels.rs` has too.
ACTS = "do ask say complain not if other".split()
OPERATIONS = "none set on off open close lock unlock play pause next previous mute unmute up down again".split()
TOPICS = """none light sound heat cool air coffee kettle floor laundry drying dishes rice bath garden lawn humidify
    dehumidify purify fumes tv""".split()
ANY = "any"
BRACKETS = {"{": "}", "[": "]", "(": ")", "<": ">"}
PIECE = re.compile(r"\{[^{}\[\]()<>]+\}|\[[^{}\[\]()<>]+\]|\([^{}\[\]()<>]+\)|<[^{}\[\]()<>]+>|[^{}\[\]()<>]+")


@dataclass
class Piece:
    """Some text, and the bracket that opens it, if any."""

    text: str
    bracket: str = ""
    # What a recogniser wrote in the place of a name.
    misheard: str = ""


@dataclass
class Clause:
    """Pieces that share their labels."""

    act: str
    operation: str
    topic: str
    pieces: list[Piece]
    # An ablation is scored on it, and not trained on it.
    is_held: bool = False


Sentence = list[Clause]


def parse_clause(written: str) -> Clause:
    """Reads `do on: the {lamp}`."""
    head, colon, body = written.partition(":")
    act, *rest = head.split() or [""]
    operations = [label for label in rest if label in (*OPERATIONS, ANY)]
    topics = [label for label in rest if label in TOPICS[1:]]
    if not colon or act not in ACTS or len(operations) > 1 or len(topics) > 1 or len(operations + topics) < len(rest):
        raise ValueError(f"unknown labels `{head}`")
    found = PIECE.findall(body.strip())
    if not found or "".join(found) != body.strip():
        raise ValueError("no words, or brackets that are nested or not closed")
    pieces = [Piece(one[1:-1], one[0]) if one[0] in BRACKETS else Piece(one) for one in found]
    return Clause(act, [*operations, "none"][0], [*topics, "none"][0], pieces)


def parse(line: str) -> Sentence:
    """Reads one line."""
    return [parse_clause(clause) for clause in line.split("|")]


def read(path: Path) -> list[Sentence]:
    """The sentences of a file."""
    sentences = []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if line.strip() and not line.startswith("#"):
            try:
                sentences.append(parse(line))
            except ValueError as error:
                raise SystemExit(f"{path}:{number}: {error}") from error
    return sentences


def written(code: str) -> list[Sentence]:
    """All that were written for one language."""
    paths = sorted((Path(__file__).parent / "sentences").glob(f"{code}-*.txt"))
    return [sentence for path in paths for sentence in read(path)]
