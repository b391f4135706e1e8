"""English writing as lower-case spoken words."""

import re
from collections.abc import Mapping

from num2words import num2words

from ..pack import Pack
from .tokens import COLOR, DIGIT, TEEN, TENS, Sentence

NUMERALS = (
    {num2words(n): DIGIT for n in range(10)}
    | {num2words(n): TEEN for n in range(10, 20)}
    | {num2words(n): TENS for n in range(20, 100, 10)}
)
# "One" is a numeral only next to these; elsewhere it is the pronoun.
BEFORE_ONE = {DIGIT, TEEN, TENS, "hundred", "point", "to", "by", "at", "number", "level", "speed"}
AFTER_ONE = {*NUMERALS, *"hundred thousand point percent degree hour minute second step o'clock am pm".split()}
# The white of "warm white" is a colour temperature.
BEFORE_PLAIN_WHITE = {"warm", "warmer", "soft", "neutral", "natural", "cool", "cooler", "cold", "daylight"}

CONTRACTIONS = """
    aren't can't c'mon couldn't could've didn't doesn't don't hadn't hasn't haven't he'd he's here's how's i'd i'm
    i've isn't let's mustn't needn't o'clock she's shouldn't should've that'll that's there's they're they've wasn't
    we'd we've weren't what's where's who's won't wouldn't would've y'all you're you've you'll i'll
""".split()
APOSTROPHES = {word.replace("'", ""): word for word in CONTRACTIONS}
# Packs leave out apostrophes, so these are ambiguous there, though not in the corpora.
PACK_SPELLINGS = {"its": ["it's", "its"], "were": ["were", "we're"], "well be": ["we'll be"]}
SYMBOLS = {"’": "'", "%": " percent ", "°": " degrees ", "&": " and ", "a/c": "ac", "t. v.": "tv"}
LONGEST_NAME = 4


def say_number(match: re.Match[str]) -> str:
    """A numeral, a decimal or an ordinal in words."""
    words = num2words(match[1], to="ordinal" if match[2] else "cardinal")
    return f" {words} "


def spoken_words(text: str) -> list[str]:
    """The words of a text, or none if it has symbols or numbers whose reading is unclear."""
    text = text.lower()
    for symbol, words in SYMBOLS.items():
        text = text.replace(symbol, words)
    text = re.sub(r"\b([ap])\. ?m\b\.?", r"\1m", text)
    text = re.sub(r"\$ ?([\d,.]*\d)", r"\1 dollars", text)
    text = re.sub(r"(?<=\d),(?=\d{3})|(?<=\d):00", "", text)
    text = re.sub(r" (?=n't\b|'(?:s|m|d|re|ve|ll)\b)", "", text)
    if re.search(r"\d{7}|[^a-z\d\s'<>.,;:!?\"()-]", text):
        return []
    text = re.sub(r"(\d+\.\d+\b|\d+(?!\d))(st\b|nd\b|rd\b|th\b)?", say_number, text)
    return [APOSTROPHES.get(word, word) for word in re.findall(r"<[a-z]+>|[a-z]+(?:'[a-z]+)*", text)]


def replace_names(words: list[str], names: Mapping[str, str]) -> list[str]:
    """Replaces names by their classes, from the left and longest first."""
    replaced = []
    at = 0
    while at < len(words):
        sizes = range(min(LONGEST_NAME, len(words) - at), 0, -1)
        size = next((size for size in sizes if " ".join(words[at : at + size]) in names), 1)
        name = " ".join(words[at : at + size])
        replaced.append(names.get(name, name))
        at += size
    return replaced


class English:
    """The English `Tokeniser`."""

    def __init__(self, pack: Pack) -> None:
        self.classes = NUMERALS | dict.fromkeys(pack.colors(), COLOR)

    def tokenise(self, text: str, names: Mapping[str, str]) -> Sentence:
        words = spoken_words(text)
        if names:
            words = replace_names(words, names)
        tokens: list[str] = []
        for word, after in zip(words, [*words[1:], ""], strict=False):
            before = tokens[-1] if tokens else ""
            pronoun = word == "one" and before not in BEFORE_ONE and after not in AFTER_ONE
            plain = pronoun or (word == "white" and before in BEFORE_PLAIN_WHITE)
            tokens.append(word if plain else self.classes.get(word, word))
        return tuple(tokens)

    def spellings(self, phrase: str) -> list[str]:
        return PACK_SPELLINGS.get(phrase) or [re.sub(r"\bits\b", "it's", phrase)]

    def pieces(self, phrase: str) -> list[str]:
        return spoken_words(phrase)

    def respell(self, word: str) -> list[str]:
        return [word]
