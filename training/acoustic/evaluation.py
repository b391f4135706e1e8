"""Unit error rates on the speakers that are held out of training."""

from .decoding import edit_distance
from .features import stream_mel
from .model import DEFAULT_CHUNK
from .rooms import Rooms
from .trainer import TEACHER, Source, Trainer
from .units import LANGUAGES
from .windows import Store


class Evaluation:
    """One batch, made once, so that the reports of a run can be compared."""

    def __init__(self, store: Store, rooms: Rooms, batch: int) -> None:
        self.languages = held_out_languages(store)
        languages = [self.languages[row % len(self.languages)] for row in range(batch)]
        self.sources = [Source(language, {f"{language}/held-out": 1}) for language in languages]
        self.windows = store.speech([source.mix for source in self.sources], speeds=(1, 1))
        self.degraded = rooms.degrade(self.windows)

    def report(self, trainer: Trainer) -> str:
        results = {TEACHER: trainer.teacher_hears(self.windows.audio, self.sources)}
        clean = stream_mel(self.windows.audio, trainer.filters)
        for name in trainer.students:
            results[f"{name} clean"] = trainer.student_hears(name, clean, DEFAULT_CHUNK, self.sources)
            results[f"{name} in rooms"] = trainer.student_hears(name, self.degraded, DEFAULT_CHUNK, self.sources)
        lines = []
        for language in self.languages:
            rates = [f"{name} {self._error_rate(heard, language):.1%}" for name, heard in results.items()]
            lines.append(f"unit errors, {language}: {', '.join(rates)}")
        return "\n".join(lines)

    def _error_rate(self, heard: list[list[int]], language: str) -> float:
        rows = [row for row, source in enumerate(self.sources) if source.language == language]
        errors = sum(edit_distance(self.windows.labels[row], heard[row]) for row in rows)
        return errors / sum(len(self.windows.labels[row]) for row in rows)


def held_out_languages(store: Store) -> list[str]:
    return [language for language in LANGUAGES if f"{language}/held-out" in store.pools]
