"""`sayso run` as speech-to-text and conversation agent, through the real Wyoming integration. They run in order."""

import os
import subprocess
import sys
import time
import tomllib
from contextlib import ExitStack

import pytest
from conftest import AUTOMATION
from servers import FLOWS, HERE, SAYSO, URL, Server, eventually
from voice_home import VoiceHome, raw
from zeroconf import ServiceBrowser, Zeroconf

SETTINGS = (
    'unit = "hub"\n[audio]\ninput = "none"\n[assist]\n[satellites]\nlisten = "0.0.0.0:10555"\nallow = "127.0.0.1"\n'
)


def run_import(home):
    """Returns once the unit, if it runs, has taken up the new file."""
    command = [SAYSO, "import", "home-assistant", "--url", URL, "--home", home.folder / "home.toml", "--blueprint"]
    log = home.folder / "sayso.log"
    before = log.read_text().count("reloaded") if log.exists() else None
    subprocess.run(command, env=os.environ | {"HASS_TOKEN": home.assistant.token}, check=True)
    eventually(lambda: before is None or log.read_text().count("reloaded") > before)
    return tomllib.loads((home.folder / "home.toml").read_text())


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with ExitStack() as running:
        home = VoiceHome(tmp_path_factory.mktemp("voice"), running)
        home.imported = run_import(home)
        (home.folder / "sayso.toml").write_text(SETTINGS)
        environment = os.environ | {"STATE_DIRECTORY": str(home.folder)}
        unit = Server(
            [SAYSO, "run", "--config", home.folder / "sayso.toml"], home.folder / "sayso.log", env=environment
        )
        running.callback(unit.stop)
        eventually(lambda: home.broker.since(0, "sayso/hub/ack"))
        flow = home.assistant.rest(FLOWS, {"handler": "wyoming"})["flow_id"]
        assert home.assistant.rest(f"{FLOWS}/{flow}", dict(host="127.0.0.1", port=10555))["title"] == "Sayso"
        eventually(lambda: home.assistant.entity("stt.sayso") and home.assistant.entity("conversation.sayso"))
        pipeline = dict.fromkeys(["tts_voice", "wake_word_entity", "wake_word_id"])
        pipeline |= dict.fromkeys(["language", "stt_language", "conversation_language", "tts_language"], "en")
        pipeline |= dict(name="Sayso", stt_engine="stt.sayso", conversation_engine="conversation.sayso")
        made = home.assistant.command("assist_pipeline/pipeline/create", tts_engine="tts.hum", **pipeline)
        home.assistant.command("assist_pipeline/pipeline/set_preferred", pipeline_id=made["id"])
        yield home


def write(home, room, text):
    """Text that comes with a satellite's device and without its sound."""
    device = home.imported["satellites"][f"assist_satellite.{room}"]["device"]
    answer = home.assistant.command("conversation/process", text=text, agent_id="conversation.sayso", device_id=device)
    return answer["response"]["speech"]["plain"]["speech"]


def timers(home):
    answer = home.assistant.rest(
        "/api/services/timer_list/get_timers?return_response", {"entity_id": "timer_list.kitchen"}
    )
    return sorted((one["name"], one["status"]) for one in answer["service_response"]["timer_list.kitchen"]["timers"])


def test_zeroconf_finds_the_server(home):
    with Zeroconf(interfaces=["127.0.0.1"]) as network:
        names = []
        ServiceBrowser(network, "_wyoming._tcp.local.", handlers=[lambda name, **_: names.append(name)])
        found = network.get_service_info("_wyoming._tcp.local.", eventually(lambda: names)[0])
    assert (found.name, found.parsed_addresses(), found.port) == (f"sayso-hub.{found.type}", ["127.0.0.1"], 10555)


def test_each_satellite_lights_its_own_area(home):
    rooms = {entity: table["room"] for entity, table in home.imported["satellites"].items()}
    assert rooms == {"assist_satellite.kitchen": "kitchen", "assist_satellite.bedroom": "bedroom"}
    for room in ("kitchen", "bedroom"):
        assert home.say(room, "lights") == (f"{room.title()} light on.", False)
        assert home.lit() == [room]


def test_a_request_of_another_sort_is_answered_by_assist(home):
    assert home.say("bedroom", "weather") == ("Sunny all day.", False)


def test_a_timer_is_on_its_satellite_and_rings_there_once_and_a_reminder_is_announced(home):
    assert "12 seconds" in home.say("kitchen", "timer")[0]
    assert "10 minutes" in write(home, "kitchen", "set a pasta timer for ten minutes")
    write(home, "kitchen", "pause the pasta timer")
    assert timers(home) == [("pasta #2", "paused"), ("timer #1", "active")]
    write(home, "kitchen", "cancel the pasta timer")
    write(home, "kitchen", "set an alarm in five seconds")
    write(home, "bedroom", "remind me in two seconds to say {{ 1 + 1 }} aloud")
    eventually(lambda: len(home.broker.since(0, "sayso/hub/timer")) == 3)
    time.sleep(1.5)
    assert timers(home) == [("alarm #3", "finished"), ("pasta #2", "cancelled"), ("timer #1", "finished")]
    assert home.assistant.entity("assist_satellite.bedroom")["announced"].startswith("Reminder: say")
    assert "2" not in home.assistant.entity("assist_satellite.bedroom")["announced"]
    assert "announced" not in home.assistant.entity("assist_satellite.kitchen")


def test_an_unlock_is_refused_until_it_is_allowed_and_then_needs_a_spoken_yes_at_that_satellite(home):
    def door():
        return home.assistant.entity("lock.front_door")["state"]

    assert "not allowed" in home.say("kitchen", "unlock")[0]
    home.say("kitchen", "yes")
    assert door() == "locked"

    automation, file = home.assistant.rest(AUTOMATION), home.folder / "home.toml"
    automation["use_blueprint"]["input"]["may_open"] = ["lock.front_door"]
    home.assistant.rest(AUTOMATION, automation)
    file.write_text(file.read_text().replace("[devices.front_door]", '[devices.front_door]\nallow = ["unlock"]'))
    eventually(lambda: "reloaded" in (home.folder / "sayso.log").read_text())
    assert "by voice" in write(home, "kitchen", "unlock the front door")
    reply, listens_again = home.say("kitchen", "unlock")
    assert "call me by name" in reply and not listens_again
    write(home, "kitchen", "yes")
    home.say("bedroom", "yes")
    assert door() == "locked"
    home.say("kitchen", "unlock")
    home.say("kitchen", "yes")
    assert door() == "unlocked"


def test_a_satellite_in_no_area_asks_and_listens_for_the_answer(home):
    home.move("assist_satellite.kitchen", None)
    assert "room" not in run_import(home)["satellites"]["assist_satellite.kitchen"]
    assert home.say("kitchen", "lights")[1]
    assert home.lit() == []
    assert home.say("kitchen", "place") == ("Bedroom light on.", False)
    assert home.lit() == ["bedroom"]


def test_a_real_satellite_program_lights_its_area_and_plays_the_reply(home):
    sound, played = home.folder / "microphone.raw", home.folder / "played.raw"
    sound.touch()
    microphone = f"{sys.executable} {HERE}/voice/microphone.py {sound}"
    options = ["--uri", "tcp://127.0.0.1:10700", "--name", "Pi", "--no-zeroconf"]
    options += ["--mic-command", microphone, "--snd-command", f"sh -c 'cat >> {played}'"]
    environment = os.environ | {"PYTHONPATH": f"{sys.prefix}/satellite"}
    satellite = Server([sys.executable, "-m", "wyoming_satellite", *options], home.folder / "pi.log", env=environment)
    home.running.callback(satellite.stop)

    def add():
        flow = home.assistant.rest(FLOWS, {"handler": "wyoming"})["flow_id"]
        return home.assistant.rest(f"{FLOWS}/{flow}", dict(host="127.0.0.1", port=10700))["type"] == "create_entry"

    eventually(add)
    eventually(lambda: home.assistant.entity("assist_satellite.pi"))
    home.move("assist_satellite.pi", "kitchen")
    run_import(home)
    eventually(lambda: "Streaming audio" in satellite.log.read_text())
    sound.write_bytes(raw("lights"))
    assert eventually(home.lit) == ["kitchen"]
    eventually(lambda: played.stat().st_size)
