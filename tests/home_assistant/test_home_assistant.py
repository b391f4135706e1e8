"""Speech in, and the entities' states out through Home Assistant's own API. The tests run in order."""

import json
import time
import tomllib

import pytest
import yaml
from conftest import AUTOMATION
from servers import HERE, eventually

AGENT = "conversation.home_assistant"
AUDIO = HERE / "../audio"
# The blueprint waits 2 s for a go. After this many seconds, a call that has done nothing never will.
SETTLED = 2.5


def test_the_import_has_areas_floors_aliases_and_capabilities_and_grants_nothing(home):
    file = tomllib.loads(home.imported)
    devices = {device["entity"]: device for device in file["devices"].values()}
    assert file["rooms"]["kitchen"] == {"names": ["Kitchen", "galley"], "floor": "ground_floor"}
    assert file["floors"]["ground_floor"]["names"] == ["Ground floor", "downstairs"]
    assert devices["switch.ac"]["room"] == "kitchen"
    assert devices["light.bed_light"]["names"] == ["Reading lamp", "bedside left"]
    assert devices["light.office_rgbw_lights"]["attributes"] == ["brightness", "color"]
    assert devices["climate.hvac"]["range"] == [7, 35]
    guarded = {entity for entity, device in devices.items() if device.get("guarded")}
    holders = {"scene.leave", "cover.inner_covers", "cover.outer_covers"}
    assert guarded == {"switch.gate_buzzer"} | holders
    assert not any("allow" in device for device in devices.values())
    assert not {"climate.ecobee", "light.nameless", "lock.kitchen_door"} & set(devices)
    assert "light.nameless is skipped: it has no name" in home.first_import.stderr


def test_another_import_keeps_the_users_edits_and_lists_and_no_token_is_shown(home, tmp_path):
    before, lists = home.file.read_text(), home.assistant.rest(AUTOMATION)
    # The unit would reload its own file, and drop a sentence of the next tests that was under way.
    copy = tmp_path / "home.toml"
    copy.write_text(before)
    again, refused = home.run_import(copy, "--blueprint"), home.run_import(copy, token="not-the-token")
    assert (again.returncode, refused.returncode) == (0, 1)
    assert sorted(copy.read_text().splitlines()) == sorted(before.splitlines())
    assert home.assistant.rest(AUTOMATION) == lists
    assert "refused the token" in refused.stderr and "not-the-token" not in refused.stderr
    assert home.assistant.token not in again.stdout + again.stderr + before


@pytest.mark.parametrize(
    ("sentence", "entity", "want"),
    [
        ("set the reading lamp to forty percent", "light.bed_light", {"state": "on", "brightness": 102}),
        ("make the reading lamp brighter", "light.bed_light", {"brightness": 128}),
        ("make the reading lamp blue", "light.bed_light", {"rgb_color": [0, 0, 255]}),
        ("set the reading lamp to warm white", "light.bed_light", {"color_temp_kelvin": 2700}),
        ("switch off all the lights", "light.kitchen_lights", {"state": "off"}),
        ("set the ceiling fan to maximum", "fan.ceiling_fan", {"state": "on", "percentage": 100}),
        ("close the curtains", "cover.bedroom_curtains", {"state": "closed"}),
        ("open the curtains to seventy percent", "cover.bedroom_curtains", {"current_position": 70}),
        ("open the curtains", "cover.bedroom_curtains", {"state": "opening"}),
        ("stop the curtains", "cover.bedroom_curtains", {"is_closed": False}),
        ("set the thermostat to twenty three degrees", "climate.hvac", {"temperature": 23}),
        ("set the thermostat to heating mode", "climate.hvac", {"state": "heat"}),
        ("please pause the stereo", "media_player.walkman", {"state": "paused"}),
        ("resume the stereo", "media_player.walkman", {"state": "playing"}),
        ("mute the stereo", "media_player.walkman", {"is_volume_muted": True}),
        ("please unmute the stereo", "media_player.walkman", {"is_volume_muted": False}),
        ("make the stereo quieter", "media_player.walkman", {"volume_level": 0.9}),
        ("next track on the stereo", "media_player.walkman", {"media_track": 2}),
        ("previous track on the stereo", "media_player.walkman", {"media_track": 1}),
        ("activate movie night", "input_boolean.cinema", {"state": "on"}),
        ("set the coffee maker to large", "input_select.cup", {"state": "large"}),
    ],
)
def test_a_spoken_command_changes_the_entity(home, sentence, entity, want):
    result = home.unit.say(sentence)
    assert {command.get("status") for command in result["commands"]} == {"done"}, result
    eventually(lambda: want.items() <= home.assistant.entity(entity).items())


def test_a_switch_acts_and_the_device_page_shows_it(home):
    assert home.unit.hear(AUDIO / "kettle.ogg")["reply"] == "Kettle on."
    assert home.assistant.entity("switch.ac")["state"] == "on"
    eventually(lambda: "kettle" in page(home)["last_sentence"]["state"])
    shown = page(home)
    assert {"event_type": "on", "device": "ac"}.items() <= shown["command"].items()
    assert {"priority", "focus"} <= set(shown["command"])
    assert [shown[key]["state"] for key in ("last_outcome", "last_reason", "health")] == ["act", "none", "off"]
    assert shown["affect"]["state"].startswith("V ") and float(shown["latency"]["state"]) > 0
    eventually(lambda: page(home)["microphone_level"]["state"].lstrip("-").isdigit())


def page(home):
    """The unit's entities by their keys."""
    entries = home.assistant.command("config/entity_registry/list")
    ours = {e["unique_id"].removeprefix("sayso_kitchen_"): e["entity_id"] for e in entries if e["platform"] == "mqtt"}
    return {key: home.assistant.entity(entity) | {"id": entity} for key, entity in ours.items()}


def test_the_button_listens_and_the_switch_mutes(home):
    shown = page(home)
    home.assistant.act("switch.turn_on", shown["mute"]["id"])
    eventually(lambda: page(home)["mute"]["state"] == "on")
    home.assistant.act("switch.turn_off", shown["mute"]["id"])
    eventually(lambda: page(home)["mute"]["state"] == "off")
    mark = len(home.broker.seen)
    home.assistant.act("button.press", shown["listen"]["id"])
    home.assistant.act("switch.turn_off", shown["mute"]["id"])
    eventually(lambda: home.broker.since(mark, "sayso/kitchen/mute"))
    assert home.unit.hear(AUDIO / "command.ogg")["reply"] == "Reading lamp on."


def test_a_timer_shows_on_the_page_ends_with_an_event_and_is_stopped_by_the_button(home):
    assert home.unit.hear(AUDIO / "timer.ogg")["outcome"] == "act"
    eventually(lambda: page(home)["timers"]["state"] == "1" and page(home)["next_timer"]["state"].startswith("20"))
    eventually(lambda: page(home)["timer"]["event_type"] == "finished" and page(home)["timers"]["ringing"])
    home.assistant.act("button.press", page(home)["stop"]["id"])
    eventually(lambda: page(home)["timers"]["state"] == "0")


def test_a_question_is_answered_from_the_live_state(home):
    degrees = home.assistant.entity("sensor.outside_temperature")["state"]
    assert home.unit.say("what is the outside temperature")["reply"] == f"Outside Temperature is {degrees} degrees."


@pytest.mark.parametrize(
    ("sentence", "status"),
    [
        ("switch on the fountain", "not_allowed"),
        ("switch on the broken heater", "failed"),
        ("switch on the garden pump", "unconfirmed"),
    ],
)
def test_what_did_not_work_is_told(home, sentence, status):
    home.assistant.act("switch.turn_off", "switch.decorative_lights")
    result = home.unit.say(sentence)
    assert (result["outcome"], result["commands"][0]["status"]) == ("fail", status)
    assert home.assistant.entity("switch.decorative_lights")["state"] == "off"


def test_unlocking_needs_a_yes_with_the_wake_phrase(home):
    assert home.unit.hear(AUDIO / "unlock.ogg")["reason"] == "confirm"
    assert home.unit.hear(AUDIO / "yes.ogg")["reason"] == "no_wake"
    time.sleep(SETTLED)
    assert home.assistant.entity("lock.front_door")["state"] == "locked"
    assert home.unit.hear(AUDIO / "wake.ogg", AUDIO / "yes.ogg")["outcome"] == "act"
    assert home.assistant.entity("lock.front_door")["state"] == "unlocked"
    assert home.unit.say("lock the front door")["outcome"] == "act"
    assert home.assistant.entity("lock.front_door")["state"] == "locked"


def test_home_assistant_has_the_last_word_on_what_may_open(home):
    assert home.unit.say("open the garage door")["reason"] == "confirm"
    assert home.unit.hear(AUDIO / "wake.ogg", AUDIO / "yes.ogg")["reason"] == "not_allowed"
    assert home.assistant.entity("cover.garage_door")["state"] == "closed"


@pytest.mark.parametrize(
    ("action", "entity", "data"),
    [
        ("light.turn_on", "light.kitchen_lights", {"area_id": "kitchen"}),
        ("light.toggle", "light.kitchen_lights", {}),
        ("switch.turn_on", "light.kitchen_lights", {}),
        ("light.turn_on", "all", {}),
        ("cover.open_cover", "cover.inner_covers", {}),
        ("cover.set_cover_position", "cover.outer_covers", {"position": 50}),
        ("scene.turn_on", "scene.leave", {}),
        ("conversation.process", AGENT, {"text": "unlock the front door", "language": "en"}),
        ("conversation.process", AGENT, {"text": "open the side entrance", "language": "en"}),
        ("conversation.process", AGENT, {"text": "what is the weather and open the shed", "language": "en"}),
        ("conversation.process", AGENT, {"text": "turn on the fountain", "language": "en"}),
        ("conversation.process", AGENT, {"text": "ouvre la porte", "language": "fr"}),
        ("conversation.process", "conversation.other", {"text": "what is the weather", "language": "en"}),
        ("light.turn_on", "{{ 'light.kitchen_lights' }}", {}),
    ],
)
def test_the_blueprint_refuses_what_is_off_its_lists(home, action, entity, data):
    mark = len(home.broker.seen)
    home.broker.publish("sayso/other/call", json.dumps(dict(id="x", action=action, entities=[entity], data=data)))
    ack = json.loads(eventually(lambda: home.broker.since(mark, "sayso/other/ack"))[0])
    assert ack["refused"] == {entity: "not_allowed"}


def test_no_replay_and_no_restart_repeats_anything(home):
    """Every call and go so far is sent again, the unlock last and retained."""
    assistant, broker = home.assistant, home.broker
    assistant.act("switch.turn_off", "switch.ac")
    sent = [(topic, payload) for topic, payload in broker.seen if topic in ("sayso/kitchen/call", "sayso/kitchen/go")]
    unlock = next(at for at, (_, payload) in enumerate(sent) if "lock.unlock" in payload)
    mark = len(broker.seen)
    for topic, payload in sent:
        broker.publish(topic, payload)
    for topic, payload in sent[unlock : unlock + 2]:
        broker.publish(topic, payload, retain=True)

    for server in (None, assistant, broker):
        if server:
            server.stop()
            since = len(broker.seen)
            server.start()
            eventually(lambda since=since: "online" in broker.since(since, "homeassistant/status"))
            eventually(lambda since=since: "online" in broker.since(since, "sayso/kitchen/status"))
        time.sleep(SETTLED)
        assert assistant.entity("lock.front_door")["state"] == "locked"
        assert assistant.entity("switch.ac")["state"] == "off"
    acks = [json.loads(ack) for ack in broker.since(mark, "sayso/kitchen/ack")]
    assert {ack["status"] for ack in acks if ack["id"] != "sync"} == {"ready"}
    assert not broker.since(mark, "sayso/kitchen/command")

    assert home.unit.hear(AUDIO / "kettle.ogg")["commands"][0]["state"] == "off"
    assert assistant.entity("switch.ac")["state"] == "on"


def test_the_manuals_automations_are_valid_and_the_second_one_fires(home):
    blocks = (HERE / "../../docs/home-assistant.md").read_text().split("```yaml")[1:]
    assert len(blocks) == 2
    for number, block in enumerate(blocks):
        home.assistant.rest(f"/api/config/automation/config/example{number}", yaml.safe_load(block.split("```")[0]))

    def is_noticed():
        home.broker.publish("sayso/hall/command", json.dumps(dict(device="hob", operation="off", priority="high")))
        return any(one["message"] == "Urgent: hob off" for one in home.assistant.command("persistent_notification/get"))

    eventually(is_noticed)
