"""Thermostats, merged calls, a quiet automation and later imports. These run after the other file's tests."""

import json
import subprocess
import time
import tomllib

from conftest import AUTOMATION
from servers import HERE, SAYSO, eventually

STATES = "sayso/home-assistant/states"
IS_LOCKED = HERE / "../../assets/demo/5.ogg"


def expose(home, entity, is_exposed):
    home.assistant.command(
        "homeassistant/expose_entity", assistants=["conversation"], entity_ids=[entity], should_expose=is_exposed
    )


def listed(home):
    return home.assistant.rest(AUTOMATION)["use_blueprint"]["input"]["entities"]


def import_and_reload(home, *more):
    """Returns the import's notes, once the unit has taken up the file and its states."""
    log = home.folder / "kitchen.log"
    reloads = log.read_text().count("is reloaded")
    done = home.run_import(home.file, *more)
    assert done.returncode == 0, done.stderr
    eventually(lambda: log.read_text().count("is reloaded") > reloads)
    # A second save may follow the first.
    time.sleep(2)
    return done.stderr


def problem(home):
    return json.loads(home.broker.since(0, "sayso/kitchen/health")[-1])["problem"]


def test_a_thermostat_tells_what_it_measures_and_goes_back_to_cooling(home):
    assert home.unit.say("how warm is the thermostat")["reply"] == "Thermostat is 22 degrees."
    for mode in ("dry", "cool", "off"):
        mark = len(home.broker.seen)
        home.assistant.rest("/api/services/climate/set_hvac_mode", {"entity_id": "climate.hvac", "hvac_mode": mode})
        eventually(lambda mark=mark: any("climate.hvac" in text for text in home.broker.since(mark, STATES)))
    assert home.unit.say("switch on the thermostat")["outcome"] == "act"
    assert home.assistant.entity("climate.hvac")["state"] == "cool"


def test_a_player_that_cannot_turn_off_does_not_keep_the_others_on(home):
    result = home.unit.say("switch off all the players")
    statuses = {command["device"]: command["status"] for command in result["commands"]}
    assert (statuses["browse"], statuses["walkman"]) == ("unsupported", "done")
    assert "media_player.browse does not support this media_player.turn_off" in result["notes"]
    assert home.assistant.entity("media_player.walkman")["state"] == "off"


def test_brighter_lights_a_lamp_that_is_off_and_says_so(home):
    home.unit.say("switch off all the lights")
    assert home.unit.say("make the reading lamp brighter")["reply"] == "Reading lamp at 10%."
    assert home.assistant.entity("light.bed_light")["state"] == "on"


def test_with_the_automation_off_no_old_state_is_told_and_health_says_why(home):
    assert home.unit.hear(IS_LOCKED)["reply"] == "Front Door is locked."
    home.assistant.act("automation.turn_off", "automation.sayso")
    home.assistant.act("lock.unlock", "lock.front_door")
    assert home.unit.hear(IS_LOCKED)["reply"] == "I don't know the state of Front Door."
    eventually(lambda: "automation Sayso" in (problem(home) or ""))
    home.assistant.act("automation.turn_on", "automation.sayso")
    eventually(lambda: problem(home) is None)
    assert home.unit.hear(IS_LOCKED)["reply"] == "Front Door is unlocked."


def test_an_import_with_the_blueprint_lists_what_one_without_it_added(home):
    device = home.assistant.command("config/entity_registry/get", entity_id="climate.ecobee")["device_id"]
    home.assistant.command("config/device_registry/update", device_id=device, name_by_user="Radiator")
    expose(home, "climate.ecobee", True)
    import_and_reload(home)
    assert "climate.ecobee" not in listed(home)
    import_and_reload(home, "--blueprint")
    assert "climate.ecobee" in listed(home) and "switch.decorative_lights" not in listed(home)


def test_a_thermostat_with_a_range_takes_a_temperature_and_its_auto_is_heat_cool(home):
    assert home.unit.say("set the radiator to twenty degrees")["outcome"] == "act"
    assert {"target_temp_low": 18.5, "target_temp_high": 21.5}.items() <= home.assistant.entity(
        "climate.ecobee"
    ).items()
    home.assistant.rest("/api/services/climate/set_hvac_mode", {"entity_id": "climate.ecobee", "hvac_mode": "cool"})
    assert home.unit.say("set the radiator to automatic")["outcome"] == "act"
    assert home.assistant.entity("climate.ecobee")["state"] == "heat_cool"


def test_what_is_no_longer_exposed_is_no_longer_controlled(home):
    for entity in ("climate.ecobee", "lock.front_door"):
        expose(home, entity, False)
    notes = import_and_reload(home)
    inputs = home.assistant.rest(AUTOMATION)["use_blueprint"]["input"]
    assert not {"climate.ecobee", "lock.front_door"} & {*inputs["entities"], *inputs["may_open"]}
    devices = tomllib.loads(home.file.read_text())["devices"]
    assert "ecobee" not in devices and devices["front_door"]["allow"] == ["unlock"]
    assert "ecobee is no longer exposed" in notes


def test_a_group_of_shades_needs_no_place_on_the_second_list(home):
    mark, call = (
        len(home.broker.seen),
        dict(id="x", action="cover.open_cover", entities=["cover.window_shades"], data={}),
    )
    home.broker.publish("sayso/other/call", json.dumps(call))
    assert json.loads(eventually(lambda: home.broker.since(mark, "sayso/other/ack"))[0])["refused"] == {}


def test_the_automation_is_not_imported_and_does_not_trigger_itself(home):
    expose(home, "automation.sayso", True)
    assert home.run_import(home.file).returncode == 0
    assert "automation.sayso" not in home.file.read_text()
    home.change_lists(lambda lists: lists["entities"].append("automation.sayso"))
    mark = len(home.broker.seen)
    home.assistant.act("switch.toggle", "switch.ac")
    time.sleep(2)
    assert 0 < len(home.broker.since(mark, STATES)) < 10


def test_the_doctor_names_an_entity_that_is_gone(home):
    home.assistant.rest("/api/states/light.asleep", {"state": "unavailable"})
    home.change_lists(lambda lists: lists["entities"].extend(["light.sold", "light.asleep"]))
    devices = [f'devices.{name} = {{ kind = "light", entity = "light.{name}" }}\n' for name in ("sold", "asleep")]
    (home.folder / "old.toml").write_text("".join(devices))
    settings = home.folder / "doctor.toml"
    settings.write_text('home = "old.toml"\nmodel = "none"\naudio = { input = "stdin", output = "none" }')
    found = subprocess.run([SAYSO, "doctor", "--config", settings], capture_output=True, text=True).stdout
    assert "FAULT entities    Home Assistant no longer has light.sold\n" in found
    assert "unavailable just now: light.asleep\n" in found


def test_the_inputs_of_the_first_release_still_work(home):
    mark = len(home.broker.seen)
    home.assistant.rest(AUTOMATION, json.loads((HERE / "../released/automation.json").read_text()))
    want = {"light.bed_light", "lock.front_door"}
    eventually(lambda: any(set(json.loads(text)) == want for text in home.broker.since(mark, STATES)))
    assert home.unit.say("set the reading lamp to forty percent")["outcome"] == "act"
