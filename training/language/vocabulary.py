"""Chooses the words, and rewrites sentences in them."""

from collections import Counter
from collections.abc import Iterable

from .tokens import RESERVED, UNKNOWN, Sentence, Tokeniser

SIZE = 5000


class Vocabulary:
    """The reserved tokens, the required words, and then the commonest of the rest."""

    def __init__(self, required: Iterable[str], sentences: Iterable[Sentence], tokeniser: Tokeniser) -> None:
        self.tokeniser = tokeniser
        self.known = {*RESERVED, *required}
        counts = Counter(word for sentence in sentences for word in sentence)
        # A character is worth a place for the rare words that it spells, too.
        for word, count in list(counts.items()):
            if word not in self.known and count <= 2 and (pieces := tokeniser.respell(word)) != [word]:
                for piece in pieces:
                    counts[piece] += count
        for word, _ in counts.most_common():
            if len(self.known) >= SIZE:
                break
            self.known.add(word)
        self.words = [*RESERVED, *sorted(self.known.difference(RESERVED))]

    def rewrite(self, sentence: Sentence) -> Sentence:
        """The sentence with each rare word respelt, or else made `<unk>`."""
        pieces = (p for word in sentence for p in ([word] if word in self.known else self.tokeniser.respell(word)))
        return tuple(piece if piece in self.known else UNKNOWN for piece in pieces)
