"""Synthesises prompts with Kokoro-82M in blended voices, and packs them for training."""

import argparse
import json
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from . import audio, cli, clips, phonemes, units
from .audio import Samples
from .cli import InputError
from .clips import Clip

KOKORO_RATE = 24_000  # Hz
EDGE_TOKEN = 0  # opens and closes Kokoro's input
STYLE_WIDTH = 256
PROSODY = slice(128, 256)  # the half of a style that sets timing and pitch; the other sets timbre
# A voice is named by its language, then "f" or "m": af_heart is American and female.
VOICE_PREFIXES = {"en": ("a", "b"), "zh": ("z",)}

MOST_SYMBOLS = 218  # in a clip: about 15 s
PROMPTS_PER_CLIP = (1, 2, 3, 3, 4)
# Closing punctuation varies the intonation. Mandarin gets no "?", whose rise could hide the last tone.
ENDINGS = {"en": "...,!?", "zh": "...,!"}
MOST_BLEND = 0.65  # the second voice's share
SPEEDS = (0.85, 1.3)
MOST_FAILURES = 20  # in a row, before the model is taken to be faulty

Styles = NDArray[np.float32]  # a voice: [lengths, STYLE_WIDTH], where row n is for n + 1 symbols


@dataclass(frozen=True)
class Prompt:
    symbols: str
    units: list[int]


class Kokoro:
    def __init__(self, folder: Path, threads: int | None) -> None:
        model, tokenizer = folder / "onnx" / "model.onnx", folder / "tokenizer.json"
        for path in (model, tokenizer):
            if not path.is_file():
                raise InputError(f"{path} is missing; --kokoro takes a copy of onnx-community/Kokoro-82M-v1.0-ONNX")
        try:
            self.tokens: dict[str, int] = json.loads(tokenizer.read_bytes())["model"]["vocab"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{tokenizer} is not Kokoro's tokenizer") from error
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0  # 0 is one for each core
        available = onnxruntime.get_available_providers()
        providers = [name for name in ("CUDAExecutionProvider", "CPUExecutionProvider") if name in available]
        try:
            self.session = onnxruntime.InferenceSession(str(model), options, providers=providers)
        except Exception as error:  # onnxruntime's errors have no narrower base class
            raise InputError(f"{model} cannot be loaded: {error}") from error

    def say(self, symbols: str, style: NDArray[np.float32], speed: float) -> Samples:
        tokens = [EDGE_TOKEN, *(self.tokens[symbol] for symbol in symbols), EDGE_TOKEN]
        inputs = {
            "input_ids": np.array([tokens], np.int64),
            "style": style[None],
            "speed": np.array([speed], np.float32),
        }
        waveform = self.session.run(None, inputs)[0]
        return audio.resample(waveform.reshape(-1), KOKORO_RATE)


def read_prompts(paths: list[Path], language: str) -> list[Prompt]:
    prompts = []
    for path in paths:
        skipped = []
        for line in cli.read_lines(path):
            labels = units.from_text(line, language)
            symbols = phonemes.from_text(line, language)
            if labels and len(symbols) < MOST_SYMBOLS:
                prompts.append(Prompt(symbols, labels))
            else:
                skipped.append(line)
        if skipped:
            reason = "too long, or with digits or words of unknown pronunciation"
            print(f"{path}: skipped {len(skipped)} lines ({reason}), such as {skipped[0]!r}", file=sys.stderr)
    if not prompts:
        raise InputError(f"found no usable prompt in the language {language}")
    return prompts


def read_voices(folder: Path, language: str) -> dict[str, Styles]:
    voices = {}
    for path in sorted(folder.glob("?[fm]_*.bin")):
        values = np.fromfile(path, "<f4")
        if len(values) % STYLE_WIDTH or len(values) < MOST_SYMBOLS * STYLE_WIDTH:
            raise InputError(f"{path} is not a Kokoro voice")
        voices[path.stem] = values.reshape(-1, STYLE_WIDTH)
    if not any(name.startswith(VOICE_PREFIXES[language]) for name in voices):
        raise InputError(f"{folder} has no voice for {language}, such as {VOICE_PREFIXES[language][0]}f_*.bin")
    return voices


def draw_utterance(prompts: list[Prompt], language: str, rng: random.Random) -> Prompt:
    """A few prompts in a row, as many of them as fit in a clip."""
    sentences: list[str] = []
    labels: list[int] = []
    for prompt in rng.choices(prompts, k=rng.choice(PROMPTS_PER_CLIP)):
        sentence = prompt.symbols + rng.choice(ENDINGS[language])
        if len(" ".join([*sentences, sentence])) <= MOST_SYMBOLS:
            sentences.append(sentence)
            labels += prompt.units
    return Prompt(" ".join(sentences), labels)


def draw_style(voices: dict[str, Styles], language: str, length: int, rng: random.Random) -> NDArray[np.float32]:
    """A native voice, blended with one of the same sex from any language, for more speakers and accents."""
    native = rng.choice([name for name in voices if name.startswith(VOICE_PREFIXES[language])])
    other = rng.choice([name for name in voices if name[1] == native[1]])
    share = rng.uniform(0, MOST_BLEND)
    native_style, other_style = voices[native][length - 1], voices[other][length - 1]
    style: NDArray[np.float32] = (1 - share) * native_style + share * other_style
    if language == "zh":  # foreign prosody would spoil the tones
        style[PROSODY] = native_style[PROSODY]
    return style


def synthesise(
    kokoro: Kokoro, prompts: list[Prompt], voices: dict[str, Styles], language: str, hours: float, rng: random.Random
) -> Iterator[Clip]:
    total = 0
    failures = 0
    while total < hours * clips.HOUR:
        utterance = draw_utterance(prompts, language, rng)
        style = draw_style(voices, language, len(utterance.symbols), rng)
        samples = kokoro.say(utterance.symbols, style, rng.uniform(*SPEEDS))
        if np.isfinite(samples).all() and samples.any() and len(samples) <= clips.LONGEST_SPEECH:
            yield Clip(f"{language}/synthetic", clips.normalise(samples), utterance.units)
            total += len(samples)
            failures = 0
        else:
            failures += 1
            if failures == MOST_FAILURES:
                raise InputError(f"Kokoro gave no usable sound {failures} times in a row; check the model and voices")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=units.LANGUAGES, help="of the prompts")
    parser.add_argument("prompts", type=cli.existing_file, nargs="+", help="UTF-8 text files, one sentence a line")
    parser.add_argument(
        "--kokoro", type=cli.existing_folder, required=True, help="a folder with onnx/model.onnx and tokenizer.json"
    )
    parser.add_argument("--voices", type=cli.existing_folder, required=True, help="a folder of Kokoro's *.bin voices")
    parser.add_argument("--out", type=cli.new_folder, required=True, help="a new folder for the packed clips")
    parser.add_argument("--hours", type=cli.positive_float, default=6.5, help="of speech (default: %(default)s)")
    parser.add_argument("--threads", type=cli.positive_int, help="CPU threads (default: one for each core)")
    parser.add_argument("--seed", type=int, default=0, help="chooses prompts, voices and speeds (default: %(default)s)")
    args = parser.parse_args()

    prompts = read_prompts(args.prompts, args.language)
    voices = read_voices(args.voices, args.language)
    kokoro = Kokoro(args.kokoro, args.threads)
    clips.write(synthesise(kokoro, prompts, voices, args.language, args.hours, random.Random(args.seed)), args.out)


if __name__ == "__main__":
    cli.run(main)
