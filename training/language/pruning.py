"""Prunes a model to a number of arcs, by relative entropy (Stolcke 1998)."""

import math

from .smoothing import Context, Model, probability
from .tokens import Sentence


def losses(model: Model) -> dict[Sentence, float]:
    """What the model loses without each bigram or trigram, taken alone."""
    found = {}
    for history, context in model.items():
        if not history:
            continue
        shorter = {word: probability(model, history[1:], word) for word in context.words}
        left, left_shorter = 1 - sum(context.words.values()), 1 - sum(shorter.values())
        for word, chance in context.words.items():
            backoff = (left + chance) / (left_shorter + shorter[word])
            loss = chance * math.log(chance / (backoff * shorter[word])) + left * math.log(context.backoff / backoff)
            found[(*history, word)] = context.frequency * loss
    return found


def prune(model: Model, arcs: int) -> Model:
    """The model with its most useful n-grams, and back-off weights that make each context sum to one again."""
    loss = losses(model)
    room = arcs - len(model[()].words)
    kept: set[Sentence] = set()
    for gram in sorted(loss, key=loss.__getitem__, reverse=True):
        # A trigram's state is reached by the arc of its first two words.
        needed = {gram, gram[:2]} - kept
        if len(kept) + len(needed) > room:
            break
        kept |= needed
    pruned: Model = {(): model[()]}
    for history in sorted(model, key=len):
        context = model[history]
        words = {word: chance for word, chance in context.words.items() if (*history, word) in kept}
        if words:
            left_shorter = 1 - sum(probability(pruned, history[1:], word) for word in words)
            pruned[history] = Context(words, (1 - sum(words.values())) / left_shorter, context.frequency)
    return pruned
