"""The tokens that both languages share, and what a language's tokeniser must offer."""

from collections.abc import Mapping
from typing import Protocol

Sentence = tuple[str, ...]

START = "<s>"
END = "</s>"
UNKNOWN = "<unk>"
PLACE = "<place>"
THING = "<thing>"
SCENE = "<scene>"
VALUE = "<value>"
ATTRIBUTE = "<attribute>"
VERB = "<verb>"
COLOR = "<color>"
DIGIT = "<digit>"
TEEN = "<teen>"
TENS = "<tens>"

# In the order of their ids, which the search relies on.
RESERVED = (END, UNKNOWN, PLACE, THING, SCENE, VALUE, ATTRIBUTE, VERB, COLOR, DIGIT, TEEN, TENS)


class Tokeniser(Protocol):
    """Turns one language's writing into the model's tokens."""

    def tokenise(self, text: str, names: Mapping[str, str]) -> Sentence:
        """The tokens, with each of `names` replaced by its class; none if the text cannot be spelt as spoken."""

    def spellings(self, phrase: str) -> list[str]:
        """The ways to write a phrase of the pack as running text."""

    def pieces(self, phrase: str) -> list[str]:
        """The plain words that are enough to spell a phrase."""

    def respell(self, word: str) -> list[str]:
        """What to try in place of a word that is too rare for the vocabulary."""
