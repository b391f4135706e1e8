"""The training sentences of one language: written, labelled and drawn from templates, each in several forms.

In the templates, `;` parts clauses, `=` ends a clause's labels, `^` stands around a place and `~` around a value.
"""

import re
from copy import deepcopy
from pathlib import Path
from random import Random

from num2words import num2words
from pypinyin import lazy_pinyin

from ..templates import Templates
from . import corpus, markup
from .homes import PACKAGE, Furnisher
from .markup import Sentence

# How many forms of each written sentence there are (twice as many of one that a person wrote), and how many
# sentences of each other source.
COPIES, JOINED, DRAWN, OTHER = 10, 30_000, 60_000, 25_000
# The chances that a name is swapped for another of its kind, that punctuation is left out, and apostrophes with it.
SWAPPED, UNPUNCTUATED, NO_APOSTROPHES = 0.35, 0.5, 0.3
# The chance that a name is misheard.
MISHEARD = 0.03
NEAR_LETTERS = ("aeiou", "ptk", "bdg", "mn", "sz", "fv", "lr")
PUNCTUATION = re.compile(r"""[,;!?"“”，。！？、；：…—]|[.:](?!\d)""")
HAN_DIGITS = "零一二三四五六七八九"


def han_number(number: int) -> str:
    """A number from 1 to 100."""
    tens, units = divmod(number, 10)
    return (
        "一百" if number == 100 else HAN_DIGITS[tens] * (tens > 1) + "十" * (tens > 0) + HAN_DIGITS[units] * (units > 0)
    )


def as_markup(drawn: str, space: str) -> str:
    """A drawn sentence in the notation of `labels.md`."""
    drawn = re.sub(r"~([^~]*)~", r"(\1)", re.sub(r"\^([^^]*)\^", r"[\1]", drawn))
    clauses = []
    for clause in drawn.split(";"):
        labels, _, text = clause.partition("=")
        text = re.sub(r"(?<=[{\[(<]) | (?=[}\])>,.?]|'s)", "", " ".join(text.split()))
        clauses.append(f"{labels}: {text.replace(' ', space)}")
    return "|".join(clauses)


def draw(furnisher: Furnisher, any_words: list[str], random: Random) -> list[Sentence]:
    """Sentences from the templates. `any_words` stand in for names that no list has."""
    numbers = [*range(2, 101), *range(5, 101, 5), *range(16, 29)]
    spell = han_number if furnisher.code == "zh" else lambda number: num2words(number).replace("-", " ")
    lists = {f"names.{key}": names for key, names in furnisher.names.items()}
    lists |= {f"kinds.{kind}": heads for kind, heads in furnisher.kinds.items()}
    lists |= {"words.any": any_words, "numbers.digits": [*map(str, numbers)], "numbers.words": [*map(spell, numbers)]}
    weighted = {name: dict.fromkeys(phrases, 1.0) for name, phrases in lists.items()}
    templates = Templates(PACKAGE / f"templates-{furnisher.code}.txt", weighted)
    return [markup.parse(as_markup(templates.draw(random), furnisher.space)) for _ in range(DRAWN)]


def join(written: list[Sentence], random: Random) -> list[Sentence]:
    """Requests with talk before or after them, which teach where a clause ends."""
    requests = [
        [clause] for sentence in written for clause in sentence if clause.act == "do" and clause.operation != "none"
    ]
    talk = [[clause] for sentence in written for clause in sentence if clause.act in ("say", "complain")]
    pairs = (
        [random.choice(requests), random.choice(talk if random.random() < 0.85 else requests)] for _ in range(JOINED)
    )
    return [[*first, *second] for first, second in (random.sample(pair, 2) for pair in pairs)]


class Varier:
    """Gives a sentence other names, and the forms in which a recogniser would write it."""

    def __init__(self, furnisher: Furnisher, written: list[Sentence]) -> None:
        self.furnisher = furnisher
        self.alike: dict[str, list[str]] = {}
        letters = sorted(
            {letter for sentence in written for clause in sentence for piece in clause.pieces for letter in piece.text}
        )
        by_sound: dict[str, str] = {}
        for letter in letters:
            sound = lazy_pinyin(letter)[0]
            by_sound[sound] = by_sound.get(sound, "") + letter
        self.near = {letter: group for group in (*by_sound.values(), *NEAR_LETTERS) for letter in group}
        for piece in (piece for sentence in written for clause in sentence for piece in clause.pieces):
            if sort := self.sort(piece):
                self.alike.setdefault(sort, []).append(piece.text.strip())

    def sort(self, piece: markup.Piece) -> str:
        """What a piece has in common with those that could take its place, if any can."""
        name = piece.text.strip().lower()
        if piece.bracket == "{" and name not in self.furnisher.kind_words:
            return self.furnisher.kind(name) + "s" * name.endswith("s")
        return "place" if piece.bracket == "[" else ""

    def vary(self, sentence: Sentence, random: Random) -> Sentence:
        """One form of a sentence."""
        sentence = deepcopy(sentence)
        is_bare = random.random() < UNPUNCTUATED
        keeps_apostrophes = not is_bare or random.random() > NO_APOSTROPHES
        for piece in (piece for clause in sentence for piece in clause.pieces):
            if random.random() < SWAPPED and (others := self.alike.get(self.sort(piece))):
                piece.text = piece.text.replace(piece.text.strip(), random.choice(others))
            if is_bare:
                piece.text = PUNCTUATION.sub(self.furnisher.space, piece.text)
            if not keeps_apostrophes:
                piece.text = re.sub("['’]", "", piece.text)
            if piece.bracket in ("{", "[", "(") and len(piece.text) > 1 and random.random() < MISHEARD:
                at = random.randrange(len(piece.text))
                near = random.choice(self.near.get(piece.text[at], piece.text[at]))
                piece.misheard = piece.text[:at] + near + piece.text[at + 1 :]
        return sentence


def sentences(furnisher: Furnisher, text: Path, any_words: list[str], random: Random) -> list[Sentence]:
    """All of them, shuffled."""
    written = markup.written(furnisher.code)
    labelled, other = corpus.read(text, furnisher.code, random)
    varier = Varier(furnisher, written + labelled)
    sources = (written + labelled * 2) * COPIES + join(written, random) + draw(furnisher, any_words, random)
    varied = [varier.vary(sentence, random) for sentence in sources + (other * 2)[:OTHER]]
    random.shuffle(varied)
    return varied
