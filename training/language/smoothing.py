"""Interpolated Kneser-Ney over a weighted mixture of sources."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from .tokens import END, START, Sentence

ORDER = 3
DISCOUNT = 0.8
# The least that a context of 0, 1 or 2 words leaves to the shorter one. Templates can be drawn until nothing
# looks new, so discounting alone would leave next to nothing for a word order that they lack.
LEAST_BACKOFF = (0.01, 0.06, 0.08)


@dataclass
class Source:
    """Text with its share of the mixture's sentences. Phrases, unlike sentences, have no start or end."""

    sentences: list[Sentence]
    share: float
    phrases: bool = False


@dataclass
class Context:
    """The probabilities of the words seen after some words, and the weight of the shorter context for the rest."""

    words: dict[str, float]
    backoff: float
    frequency: float


Model = dict[Sentence, Context]


def probability(model: Model, history: Sentence, word: str) -> float:
    """The probability of a word, backing off as far as need be."""
    context = model.get(history)
    if context and word in context.words:
        return context.words[word]
    if not history:
        raise KeyError(word)
    return (context.backoff if context else 1.0) * probability(model, history[1:], word)


def count(source: Source, size: int) -> Counter[Sentence]:
    """How often each n-gram of one size occurs."""
    texts = source.sentences if source.phrases else [(START, *sentence, END) for sentence in source.sentences]
    counts = Counter(text[at : at + size] for text in texts for at in range(len(text) - size + 1))
    counts.pop((START,), None)
    return counts


def smoothing_counts(source: Source, counts: Counter[Sentence], size: int) -> dict[Sentence, tuple[int, float]]:
    """Each n-gram's Kneser-Ney count, with the weight of one such count in the mixture."""
    weight = source.share / len(source.sentences)
    if size == ORDER or source.phrases:
        return {gram: (times, weight) for gram, times in counts.items()}
    openings = {gram: (times, weight) for gram, times in counts.items() if gram[0] == START}
    continuations = Counter(gram[1:] for gram in count(source, size + 1))
    # Scaled so that the source keeps its share, however repetitive it is.
    weight *= sum(counts[gram] for gram in continuations) / continuations.total()
    return openings | {gram: (times, weight) for gram, times in continuations.items()}


def estimate(sources: list[Source], words: list[str]) -> Model:
    """The unpruned model. Each source is discounted in its own counts before they are weighted and merged."""
    model: Model = {}
    for size in range(1, ORDER + 1):
        kept: defaultdict[Sentence, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        totals: defaultdict[Sentence, float] = defaultdict(float)
        frequencies: defaultdict[Sentence, float] = defaultdict(float)
        for source in sources:
            counts = count(source, size)
            for gram, (times, weight) in smoothing_counts(source, counts, size).items():
                kept[gram[:-1]][gram[-1]] += (times - DISCOUNT) * weight
                totals[gram[:-1]] += times * weight
                frequencies[gram[:-1]] += counts[gram] * source.share / len(source.sentences)
        for history, masses in kept.items():
            scale = (1 - LEAST_BACKOFF[size - 1]) / totals[history]
            backoff = 1 - scale * sum(masses.values())
            if history:
                shorter = {word: probability(model, history[1:], word) for word in masses}
            else:
                shorter = dict.fromkeys(words, 1 / len(words))
            mixed = {word: scale * masses[word] + backoff * chance for word, chance in shorter.items()}
            model[history] = Context(mixed, backoff, frequencies[history])
    return model
