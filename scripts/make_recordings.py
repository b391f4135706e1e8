#!/usr/bin/env python3
"""Make the built-in recordings with Piper's LJ Speech voice.

Needs `pip install piper-tts huggingface_hub`, and Debian's sox. Run it from the project's root.
The voice differs from run to run, so recordings that exist are kept.
"""

import subprocess
import tempfile
import wave
from pathlib import Path

from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SENTENCES = {
    "assets/demo/1.ogg": "Computer, turn on the reading lamp.",
    "assets/demo/2.ogg": "Computer, set the ceiling light to thirty percent.",
    "assets/demo/3.ogg": "Computer, close the blinds, and turn on the television.",
    "assets/demo/4.ogg": "Computer, turn off all the lights, except the reading lamp.",
    "assets/demo/5.ogg": "Computer, is the front door locked?",
    "assets/demo/6.ogg": "Computer, turn on the lights in the pantry.",
    "tests/audio/command.ogg": "Switch on the reading lamp.",
    "tests/audio/wake.ogg": "Computer.",
    "assets/talk.ogg": "My sister is coming to stay with us for a week in the summer.",
    "tests/audio/unlock.ogg": "Computer, unlock the front door.",
    "tests/audio/yes.ogg": "Yes, please.",
}


def main() -> None:
    hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")
    voice = PiperVoice.load(hf_hub_download("rhasspy/piper-voices", VOICE))
    for path, sentence in SENTENCES.items():
        if Path(path).exists():
            continue
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(suffix=".wav") as spoken:
            with wave.open(spoken.name, "wb") as out:
                voice.synthesize_wav(sentence, out, SynthesisConfig(length_scale=1.05, volume=0.6))
            subprocess.run(["sox", spoken.name, "-r", "16000", "-C", "2", path, "pad", "0.2", "0.1"], check=True)


if __name__ == "__main__":
    main()
