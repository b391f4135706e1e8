"""A microphone for a satellite program: silence in real time, and whatever is written to the file that is named."""

import sys
import time

# Bytes in 32 ms.
CHUNK = 1024

with open(sys.argv[1], "rb", buffering=0) as sound:
    while True:
        sys.stdout.buffer.write(sound.read(CHUNK).ljust(CHUNK, b"\0"))
        sys.stdout.buffer.flush()
        time.sleep(CHUNK / 32000)
