"""`sayso app`, from its first start to a light going on, behind a stand-in Supervisor. The tests run in order."""

import json
import os
import socket
import tomllib
from contextlib import ExitStack
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
import yaml
from conftest import AUTOMATION
from servers import HERE, SAYSO, Server, eventually
from supervisor import ADDRESS, TOKEN, Supervisor
from voice_home import VoiceHome

ROOT = HERE / "../.."
CONFIG = yaml.safe_load((ROOT / "config.yaml").read_text())
LOGIN = dict(username="addons", password="the-password-of-the-broker")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with ExitStack() as running:
        home = VoiceHome(tmp_path_factory.mktemp("app"), running)
        listed = home.assistant.command("assist_pipeline/pipeline/list")["pipelines"][0]
        voice = dict(pipeline_id=listed.pop("id"), tts_engine="tts.hum", tts_language="en")
        home.assistant.command("assist_pipeline/pipeline/update", **listed | voice)
        home.supervisor, home.data = Supervisor(home.assistant), home.folder / "data"
        running.callback(home.supervisor.stop)
        home.data.mkdir()
        (home.data / "options.json").write_text(json.dumps(CONFIG["options"]))
        command = [SAYSO, "app", "--supervisor", ADDRESS, "--data", home.data, "--home", home.data / "home.toml"]
        home.app = Server(command, home.data / "log", env=os.environ | {"SUPERVISOR_TOKEN": TOKEN})
        running.callback(home.app.stop)
        yield home


def logged(home, text):
    return home.app.log.read_text().count(text)


def pipelines(home):
    return {one["name"]: one for one in home.assistant.command("assist_pipeline/pipeline/list")["pipelines"]}


def test_the_app_has_the_version_of_the_program():
    assert CONFIG["version"] == tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]


def test_it_waits_for_a_broker_and_then_two_clicks_lead_to_a_light_going_on(home):
    eventually(lambda: logged(home, "Mosquitto broker"))
    home.supervisor.broker = dict(host="127.0.0.1", port=1883, ssl=False, **LOGIN)
    home.accept("hassio")
    made = eventually(lambda: pipelines(home).get("Sayso"))
    assert (made["tts_engine"], made["prefer_local_intents"]) == ("tts.hum", False)
    home.assistant.command("assist_pipeline/pipeline/set_preferred", pipeline_id=made["id"])
    assert home.say("kitchen", "lights") == ("Kitchen light on.", False)
    assert home.lit() == ["kitchen"]
    assert home.say("kitchen", "weather")[0] == "Sunny all day."
    assert "not allowed" in home.say("kitchen", "unlock")[0]
    assert "u'addons'" in home.broker.log.read_text()


def test_it_follows_a_moved_satellite_and_what_is_exposed(home):
    def change(action):
        reloads = logged(home, "reloaded")
        action()
        eventually(lambda: logged(home, "reloaded") > reloads)

    def is_listed():
        return "light.reading_lamp" in home.assistant.rest(AUTOMATION)["use_blueprint"]["input"]["entities"]

    change(lambda: home.move("assist_satellite.kitchen", "bedroom"))
    home.say("kitchen", "lights")
    assert home.lit() == ["bedroom"]
    change(lambda: home.expose("light.reading_lamp", True))
    eventually(is_listed)
    eventually(lambda: home.say("bedroom", "command")[0] == "Reading lamp on.")
    change(lambda: home.expose("light.reading_lamp", False))
    assert not is_listed()


def test_the_page_needs_no_password_behind_ingress_and_shows_the_satellites_requests(home):
    assert CONFIG["ingress"]
    headers = {"X-Ingress-Path": "/api/hassio_ingress/a", "X-Forwarded-Host": "ha:8123", "Origin": "http://ha:8123"}
    with urlopen(Request("http://127.0.0.1:8099/api/live", headers=headers)) as answer:
        assert "frame-ancestors 'self'" in answer.headers["Content-Security-Policy"]
        first = json.load(answer)["requests"][0]
    assert first["outcome"] == "act" and first["satellite"] and first["room"] and first["picture"]
    with pytest.raises(HTTPError, match="403"):
        urlopen(Request("http://127.0.0.1:8099/api/live", headers=headers | {"Origin": "http://other.example"}))


def test_only_home_assistant_may_connect_and_no_login_is_kept_or_logged(home):
    for port in (10555, 8099):
        with socket.create_connection(("127.0.0.1", port), source_address=("127.0.0.2", 0)) as stranger:
            assert stranger.recv(1) == b""
    written = b"".join(file.read_bytes() for file in home.data.iterdir())
    assert TOKEN.encode() not in written and LOGIN["password"].encode() not in written


def test_it_serves_again_after_both_have_restarted_and_makes_no_second_assistant(home):
    before = (home.data / "home.toml").read_text()
    home.assistant.stop()
    home.app.stop()
    home.app.start()
    eventually(lambda: logged(home, "satellites are served") == 2)
    installs = logged(home, 'automation "Sayso" lists')
    home.assistant.start()
    eventually(lambda: logged(home, 'automation "Sayso" lists') > installs)
    eventually(lambda: "stt-end" in home.hear("bedroom", "lights") and home.lit() == ["bedroom"])
    assert (home.data / "home.toml").read_text() == before
    assert len(home.assistant.command("assist_pipeline/pipeline/list")["pipelines"]) == 2
