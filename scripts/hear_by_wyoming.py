#!/usr/bin/env python3
"""Stand in for `sayso hear --json --no-wake`, and hear the files through a unit's Wyoming server instead.

Any scorer of `sayso hear` can then score that path. Each file comes from a satellite of its own, as Home Assistant
sends it. It takes no `--state`.
Needs mosquitto, mosquitto-clients and sox. The program is $SAYSO_PROGRAM, or else the release build.
"""

import argparse
import json
import os
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

SAYSO = os.environ.get("SAYSO_PROGRAM", "target/release/sayso")
FORMAT = {"rate": 16000, "width": 2, "channels": 1}
# Bytes in 10 ms.
CHUNK = 320


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def frame(kind: str, data: dict[str, Any], payload: bytes = b"") -> bytes:
    return json.dumps({"type": kind, "data": data, "payload_length": len(payload)}).encode() + b"\n" + payload


def ask(port: int, request: bytes) -> dict[str, Any]:
    """The data of the first answer, once the server is up."""
    while True:
        try:
            with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rb") as answers:
                link.sendall(request)
                return dict(json.loads(answers.read(json.loads(answers.readline())["data_length"])))
        except ConnectionRefusedError:
            time.sleep(0.1)


def transcribe(port: int, file: str) -> str:
    sound = subprocess.check_output(["sox", "-D", file, "-t", "s16", "-r", "16000", "-c", "1", "-"])
    chunks = (frame("audio-chunk", FORMAT, sound[at : at + CHUNK]) for at in range(0, len(sound), CHUNK))
    answer = ask(port, b"".join([frame("audio-start", FORMAT), *chunks, frame("audio-stop", {})]))
    return "" if "code" in answer else str(answer["text"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["hear"])
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--no-wake", action="store_true")
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--room")
    parser.add_argument("files", nargs="+")
    arguments = parser.parse_intermixed_args()

    with ExitStack() as stack:

        def start(*command: str) -> subprocess.Popen[bytes]:
            environment = os.environ | {"STATE_DIRECTORY": folder, "PATH": os.environ["PATH"] + ":/usr/sbin"}
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment)
            stack.callback(process.wait)
            stack.callback(process.terminate)
            return process

        folder, broker, port = stack.enter_context(tempfile.TemporaryDirectory()), free_port(), free_port()
        rooms = [f"s{number} = '{arguments.room}'" for number in range(len(arguments.files)) if arguments.room]
        settings = Path(folder, "sayso.toml")
        settings.write_text(
            f"unit = 'test'\nhome = {json.dumps(str(arguments.home.resolve()))}\naudio.input = 'none'\n"
            f"mqtt.url = 'mqtt://127.0.0.1:{broker}'\n"
            f"[satellites]\nlisten = '127.0.0.1:{port}'\nrooms = {{ {', '.join(rooms)} }}"
        )
        start("mosquitto", "-p", str(broker))
        time.sleep(0.3)
        topics = ["-t", "sayso/test/result", "-t", "sayso/test/status"]
        results = start("mosquitto_sub", "-h", "127.0.0.1", "-p", str(broker), *topics).stdout
        start(SAYSO, "run", "--config", str(settings))
        assert results is not None and results.readline() == b"online\n"
        for number, file in enumerate(arguments.files):
            result = {"outcome": "ignore", "reason": "no_speech", "commands": []}
            if text := transcribe(port, file):
                ask(port, frame("transcript", {"text": text, "context": {"device_id": f"s{number}"}}))
                result = json.loads(results.readline())
            print(json.dumps(result | {"file": file, "transcript": text}))


if __name__ == "__main__":
    main()
