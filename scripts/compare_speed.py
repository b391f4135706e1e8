#!/usr/bin/env python3
"""CPU time for a recording, one thread each: Sayso beside faster-whisper, Home Assistant's Whisper engine.

    compare_speed.py CT2_MODEL HOME.toml RECORDING...

Needs `pip install faster-whisper`. Sayso is charged for its start-up and for decoding the files; the peer is not.
"""

import os
import resource
import subprocess
import sys
import time

from faster_whisper import WhisperModel, decode_audio


def peer_seconds(model: str, recordings: list[str]) -> float:
    whisper = WhisperModel(model, compute_type="int8", cpu_threads=1)
    sounds = [decode_audio(recording) for recording in recordings]
    began = time.process_time()
    for sound in sounds:
        segments, _ = whisper.transcribe(sound, language="en", beam_size=5, temperature=0, without_timestamps=True)
        list(segments)
    return time.process_time() - began


def own_seconds(home: str, recordings: list[str]) -> float:
    program = os.environ.get("SAYSO", "target/release/sayso")
    command = [program, "hear", "--no-wake", "--threads", "1", "--home", home, *recordings]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    model, home, *recordings = sys.argv[1:]
    ours, theirs = (
        1000 * s / len(recordings) for s in (own_seconds(home, recordings), peer_seconds(model, recordings))
    )
    print(f"Sayso {ours:.0f} ms, faster-whisper {theirs:.0f} ms: {theirs / ours:.1f} times less")


if __name__ == "__main__":
    main()
