#!/usr/bin/env python3
"""Make the built-in recordings with Piper's LJ Speech voice.

Needs `pip install piper-tts huggingface_hub praat-parselmouth soundfile`, and Debian's sox.
Run it from the project's root. The voice differs from run to run, so recordings that exist are kept.
"""

import subprocess
import tempfile
import wave
from pathlib import Path

import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from stress import RATE, heard_words, stress

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
OTHER_VOICE = "en/en_US/john/medium/en_US-john-medium.onnx"
SENTENCES = {
    "assets/demo/1.ogg": "Computer, turn on the reading lamp.",
    "assets/demo/2.ogg": "Computer, set the ceiling light to thirty percent.",
    "assets/demo/3.ogg": "Computer, close the blinds, and turn on the television.",
    "assets/demo/4.ogg": "Computer, turn off all the lights, except the reading lamp.",
    "assets/demo/5.ogg": "Computer, is the front door locked?",
    "assets/demo/6.ogg": "Computer, turn on the lights in the pantry.",
    "assets/demo/7.ogg": "Computer, switch on the *bedroom* lamp.",
    "assets/demo/8.ogg": "Computer, switch on the bedroom *lamp*.",
    "assets/demo/9.ogg": "Computer, quick, switch on the hall light!",
    "tests/audio/command.ogg": "Switch on the reading lamp.",
    "tests/audio/wake.ogg": "Computer.",
    "assets/talk.ogg": "My sister is coming to stay with us for a week in the summer.",
    "tests/audio/unlock.ogg": "Computer, unlock the front door.",
    "tests/audio/yes.ogg": "Yes, please.",
    "tests/audio/lights.ogg": "Computer, switch on the lights.",
    "tests/audio/lights-other-voice.ogg": "Computer, switch on the lights.",
    "tests/audio/place.ogg": "In the bedroom.",
    "tests/audio/reply.ogg": "Reading lamp on.",
    "tests/audio/kettle.ogg": "Computer, could you put the kettle on?",
    "tests/audio/passing-on.ogg": "Is the computer on?",
    "tests/audio/passing-okay.ogg": "Is your computer okay?",
    "tests/audio/passing-last.ogg": "I will do it on the computer.",
    "tests/audio/greeted.ogg": "Hello computer, switch on the kettle.",
    "tests/audio/good-morning.ogg": "Good morning computer, put the kettle on.",
    "tests/audio/lamp-off.ogg": "Reading lamp off.",
    "tests/audio/compressor.ogg": "Turn off the compressor.",
    "tests/audio/timer.ogg": "Computer, set a timer for twelve seconds.",
    "tests/audio/for-a-while.ogg": "Computer, switch on the kettle for eight seconds.",
    "tests/audio/kettle-off.ogg": "Computer, turn off the kettle.",
    "tests/audio/in-ten-minutes.ogg": "In ten minutes.",
    "tests/audio/stop.ogg": "Stop.",
    "tests/audio/weather.ogg": "Computer, what will the weather be like tomorrow?",
}
# Said to Home Assistant by `make test-home-assistant`, and named after their words.
ORDERS = [
    "Set the reading lamp to forty percent.",
    "Make the reading lamp brighter.",
    "Make the reading lamp blue.",
    "Set the reading lamp to warm white.",
    "Switch off all the lights.",
    "Set the ceiling fan to maximum.",
    "Close the curtains.",
    "Open the curtains to seventy percent.",
    "Open the curtains.",
    "Stop the curtains.",
    "Open the garage door.",
    "Set the thermostat to twenty three degrees.",
    "Set the thermostat to heating mode.",
    "Lock the front door.",
    "Please pause the stereo.",
    "Resume the stereo.",
    "Mute the stereo.",
    "Please unmute the stereo.",
    "Make the stereo quieter.",
    "Next track on the stereo.",
    "Previous track on the stereo.",
    "Activate movie night.",
    "What is the outside temperature?",
    "Set the coffee maker to large.",
    "Switch on the fountain.",
    "Switch on the broken heater.",
    "Switch on the garden pump.",
    "Switch off all the players.",
    "Switch on the thermostat.",
    "How warm is the thermostat?",
    "Set the radiator to twenty degrees.",
    "Set the radiator to automatic.",
]
SENTENCES |= {f"tests/home_assistant/audio/{order[:-1].lower().replace(' ', '-')}.ogg": order for order in ORDERS}


def main() -> None:
    for path, sentence in SENTENCES.items():
        if Path(path).exists():
            continue
        name = OTHER_VOICE if "other-voice" in path else VOICE
        hf_hub_download("rhasspy/piper-voices", f"{name}.json")
        voice = PiperVoice.load(hf_hub_download("rhasspy/piper-voices", name))
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(suffix=".wav") as spoken:
            with wave.open(spoken.name, "wb") as out:
                pace = SynthesisConfig(length_scale=0.85 if sentence.endswith("!") else 1.05, volume=0.6)
                voice.synthesize_wav(sentence.replace("*", ""), out, pace)
            subprocess.run(["sox", spoken.name, "-r", "16000", "-C", "2", path, "pad", "0.2", "0.1"], check=True)
        if "*" in sentence:
            [(_, words)] = heard_words(Path("keywords/examples/home-en.toml"), [path])
            [word] = (word for word in words if word["text"] == sentence.split("*")[1])
            soundfile.write(path, stress(soundfile.read(path)[0], (word["start"], word["end"]), 6, 6, 1.35), RATE)


if __name__ == "__main__":
    main()
