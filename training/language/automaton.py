"""The model as the back-off automaton that Sayso loads."""

import math
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from .smoothing import Model
from .tokens import END, START, Sentence

EMPTY_STATE, START_STATE = 0, 1


def write(model: Model, words: list[str], path: Path) -> None:
    """Writes the tensors that models/language.md lists."""
    ids = {word: index for index, word in enumerate(words)}
    histories: list[Sentence] = [(), (START,)]
    histories += sorted(model.keys() - set(histories), key=lambda history: (len(history), history))
    states = {history: index for index, history in enumerate(histories)}

    def state_of(history: Sentence) -> int:
        return states[history] if history in states else state_of(history[1:])

    arcs = [(history, word) for history in histories for word in sorted(model[history].words, key=ids.__getitem__)]
    backoffs = [math.log(model[history].backoff) if history else 0.0 for history in histories]
    tensors = {
        "words": np.frombuffer("\n".join(words).encode(), dtype=np.uint8),
        "first_arc": np.cumsum([0, *(len(model[history].words) for history in histories)]).astype("<u4"),
        "backoff_state": np.array([state_of(history[1:]) for history in histories], dtype="<u4"),
        "backoff_score": np.array(backoffs, dtype="<f4"),
        "arc_word": np.array([ids[word] for _, word in arcs], dtype="<u2"),
        "arc_score": np.log([model[history].words[word] for history, word in arcs]).astype("<f4"),
        "arc_next": np.array([state_of((*history, word)) for history, word in arcs], dtype="<u4"),
    }
    path.write_bytes(save(tensors))


class Automaton:
    """A written file, read back so that the checks see what the search will."""

    def __init__(self, path: Path) -> None:
        self.tensors = load_file(path)
        self.ids = {word: index for index, word in enumerate(self.tensors["words"].tobytes().decode().split("\n"))}
        self.states = len(self.tensors["backoff_state"])
        self.arcs = len(self.tensors["arc_word"])

    def step(self, state: int, word: int) -> tuple[float, int]:
        """A word's log probability, and the state after it."""
        first, end = self.tensors["first_arc"][state : state + 2]
        arc = first + np.searchsorted(self.tensors["arc_word"][first:end], word)
        if arc < end and self.tensors["arc_word"][arc] == word:
            return float(self.tensors["arc_score"][arc]), int(self.tensors["arc_next"][arc])
        score, after = self.step(self.tensors["backoff_state"][state], word)
        return float(self.tensors["backoff_score"][state]) + score, after

    def score(self, sentence: Sentence) -> float:
        """The log probability of a whole sentence."""
        total, state = 0.0, START_STATE
        for word in (*sentence, END):
            score, state = self.step(state, self.ids[word])
            total += score
        return total

    def perplexity(self, sentences: list[Sentence]) -> float:
        """Per token, counting each sentence's end."""
        return math.exp(-sum(map(self.score, sentences)) / sum(len(sentence) + 1 for sentence in sentences))

    def worst_sum(self) -> float:
        """How far from one any state's probabilities sum, over the whole vocabulary."""
        return max(abs(float(np.exp(self.scores(state)).sum()) - 1) for state in range(self.states))

    def scores(self, state: int) -> np.typing.NDArray[np.float64]:
        """Every word's log probability in a state."""
        if state == EMPTY_STATE:
            scores = np.full(len(self.ids), -np.inf)
        else:
            scores = self.scores(self.tensors["backoff_state"][state]) + self.tensors["backoff_score"][state]
        first, end = self.tensors["first_arc"][state : state + 2]
        scores[self.tensors["arc_word"][first:end]] = self.tensors["arc_score"][first:end]
        return scores
