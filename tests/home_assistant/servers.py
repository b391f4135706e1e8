"""Mosquitto, Home Assistant and a Sayso unit, each as a process on loopback."""

import asyncio
import contextlib
import json
import os
import queue
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import aiohttp
from paho.mqtt.client import CallbackAPIVersion, Client

HERE = Path(__file__).parent
URL = "http://127.0.0.1:8123"
FLOWS = "/api/config/config_entries/flow"
SAYSO = os.environ["SAYSO"]
# Only a test that fails waits this long, in seconds.
PATIENCE = 90


def eventually(check):
    """The first true result of `check`. A server that is not up yet counts as false."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        try:
            if result := check():
                return result
        except OSError:
            pass
        time.sleep(0.1)
    raise TimeoutError(f"still false: line {check.__code__.co_firstlineno} of {check.__code__.co_filename}")


class Server:
    def __init__(self, command, log, **options):
        self.arguments, self.log, self.options = command, log, options
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.arguments, stdout=log, stderr=log, **self.options)

    def stop(self):
        self.process.terminate()
        self.process.wait()


class Broker(Server):
    """It keeps retained messages across a restart. `seen` holds every message as (topic, text)."""

    def __init__(self, folder):
        config = folder / "mosquitto.conf"
        config.write_text(
            "user root\nlistener 1883 127.0.0.1\nallow_anonymous true\n"
            f"persistence true\npersistence_location {folder}/\n"
        )
        self.seen, self.results = [], queue.Queue()
        super().__init__(["mosquitto", "-c", config], folder / "mosquitto.log")

    def start(self):
        super().start()
        eventually(lambda: socket.create_connection(("127.0.0.1", 1883)).close() is None)
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.on_message = self.record
        self.client.connect("127.0.0.1")
        self.client.subscribe("#")
        self.client.loop_start()

    def stop(self):
        self.client.disconnect()
        super().stop()

    def record(self, _client, _data, message):
        self.seen.append((message.topic, message.payload.decode()))
        if message.topic.endswith("/result"):
            self.results.put(json.loads(message.payload))

    def publish(self, topic, payload, retain=False):
        self.client.publish(topic, payload, qos=1, retain=retain).wait_for_publish()

    def since(self, mark, topic):
        return [payload for known, payload in self.seen[mark:] if known == topic]


class HomeAssistant(Server):
    def __init__(self, folder, configuration, program=("-m", "homeassistant")):
        (folder / "configuration.yaml").write_text(configuration)
        (folder / "automations.yaml").write_text("[]")
        self.token = None
        super().__init__([sys.executable, *program, "-c", folder, "--skip-pip"], folder / "output.log")

    def onboard(self):
        eventually(lambda: self.rest("/api/onboarding"))
        user = dict(name="Test", username="test", password="only-a-test", client_id=URL, language="en")
        code = self.rest("/api/onboarding/users", user)["auth_code"]
        form = f"grant_type=authorization_code&code={code}&client_id={URL}".encode()
        self.token = json.load(urllib.request.urlopen(f"{URL}/auth/token", form))["access_token"]
        self.token = self.command("auth/long_lived_access_token", client_name="test", lifespan=1)
        self.wait_until_running()
        flow = self.rest(FLOWS, {"handler": "mqtt"})["flow_id"]
        others = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
        self.rest(f"{FLOWS}/{flow}", dict(broker="127.0.0.1", port=1883, other_settings=others))

    def wait_until_running(self):
        eventually(lambda: self.rest("/api/config")["state"] == "RUNNING")

    def rest(self, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        request = urllib.request.Request(URL + path, None if body is None else json.dumps(body).encode(), headers)
        return json.load(urllib.request.urlopen(request))

    def command(self, kind, /, **arguments):
        async def ask():
            async with aiohttp.ClientSession() as session, session.ws_connect(f"{URL}/api/websocket") as link:
                await link.receive_json()
                await link.send_json({"type": "auth", "access_token": self.token})
                await link.receive_json()
                await link.send_json({"id": 1, "type": kind, **arguments})
                return await link.receive_json()

        answer = asyncio.run(ask())
        assert answer["success"], answer
        return answer["result"]

    def entity(self, entity_id):
        """Its attributes, and its state under `state`."""
        found = self.rest(f"/api/states/{entity_id}")
        return found["attributes"] | {"state": found["state"]}

    def act(self, action, entity_id):
        self.rest(f"/api/services/{action.replace('.', '/')}", {"entity_id": entity_id})


class Unit(Server):
    def __init__(self, folder, broker, room="kitchen", more=""):
        self.broker, settings = broker, folder / f"{room}.toml"
        settings.write_text(f'unit = "{room}"\nroom = "{room}"\n[audio]\ninput = "stdin"\noutput = "none"\n{more}')
        environment = os.environ | {"STATE_DIRECTORY": str(folder), "TZ": "UTC"}
        options = dict(stdin=subprocess.PIPE, bufsize=0, env=environment)
        super().__init__([SAYSO, "run", "--config", settings], folder / f"{room}.log", **options)

    def hear(self, *recordings, patience=PATIENCE):
        """Plays the recordings as one utterance, and returns its result."""
        while not self.broker.results.empty():
            self.broker.results.get()
        raw = ["-f", "s16le", "-ar", "16000", "-"]
        sounds = [subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, *raw]) for path in recordings]
        self.process.stdin.write(b"".join(sounds) + bytes(2 * 2 * 16000))
        result = self.broker.results.get(timeout=patience)
        # A long pause after the wake phrase has a result of its own.
        with contextlib.suppress(queue.Empty):
            result = self.broker.results.get(timeout=4) if result["reason"] == "no_speech" else result
        return result

    def say(self, sentence):
        """The wake phrase, and a recording that `scripts/make_recordings.py` made."""
        return self.hear(HERE / "../audio/wake.ogg", HERE / "audio" / f"{sentence.replace(' ', '-')}.ogg")
