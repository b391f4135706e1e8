#!/usr/bin/env python3
"""Speak a day's requests with Piper's LJ Speech voice, for `make test-home-assistant`. Usage: speak_day.py DAY.jsonl

Needs `pip install piper-tts huggingface_hub`, and Debian's ffmpeg. The recordings go to the folder DAY.
"""

import json
import subprocess
import sys
import tempfile
import wave
from pathlib import Path

from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def main() -> None:
    day = Path(sys.argv[1])
    day.with_suffix("").mkdir(exist_ok=True)
    hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")
    voice = PiperVoice.load(hf_hub_download("rhasspy/piper-voices", VOICE))
    for number, line in enumerate(day.read_text().splitlines(), 1):
        for turn, text in enumerate(json.loads(line)["say"]):
            with tempfile.NamedTemporaryFile(suffix=".wav") as spoken:
                with wave.open(spoken.name, "wb") as out:
                    voice.synthesize_wav(f"Computer, {text.rstrip('.')}.", out, SynthesisConfig(volume=0.6))
                path = day.with_suffix("") / f"{number}-{turn}.opus"
                encode = ["-af", "adelay=200", "-ar", "16000", "-b:a", "20k", "-bitexact", str(path)]
                subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", spoken.name, *encode], check=True)


if __name__ == "__main__":
    main()
