"""The reader's written sentences, which have the widest wording, with classes for their names."""

from random import Random

from ..pack import Pack
from ..reader import markup
from .tokens import PLACE, THING, VALUE, Sentence, Tokeniser


def read_written(code: str, pack: Pack, tokeniser: Tokeniser, random: Random) -> tuple[list[Sentence], list[Sentence]]:
    """Those that ask something of the home, and the others."""
    kinds, actions = set(pack.starting("kinds", "loose_kinds")), set(pack.starting("actions"))

    def written(piece: markup.Piece) -> str:
        text = piece.text.strip().lower()
        if piece.bracket == "{" and (text not in kinds or random.random() < 0.3):
            return f" {THING} "
        if piece.bracket == "(" and text not in actions:
            return f" {VALUE} "
        return f" {PLACE} " if piece.bracket == "[" else piece.text

    requests: list[Sentence] = []
    others: list[Sentence] = []
    for sentence in markup.written(code):
        text = " ".join("".join(map(written, clause.pieces)) for clause in sentence)
        is_request = any(clause.act in ("do", "ask", "complain") for clause in sentence)
        (requests if is_request else others).append(tokeniser.tokenise(text, {}))
    return requests, others
