"""A family's whole day, spoken by a synthetic voice. `family/day.jsonl` has the requests and what must come of each.

SAYSO_DAY names another such file, whose recordings are in the folder of the same name beside it.
"""

import json
import os
import queue
import re
import time
import zlib
from contextlib import ExitStack
from pathlib import Path

import pytest
from family_home import FAMILY, Family
from servers import Broker

DAY = Path(os.environ.get("SAYSO_DAY", FAMILY / "day.jsonl"))
SERVED = 0.85
# Seconds: for a turn's result; for a cover of the demo to travel; and by which a length that is left may be off.
ANSWER, TRAVEL, SLACK = 12, 13, 45
# What a state may show for a while, or in place of the one that it leads to.
ON_ITS_WAY = {
    "open": ["opening"],
    "closed": ["closing"],
    "returning": ["docked"],
    "locked": ["locking"],
    "on": ["playing"],
}


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    folder = tmp_path_factory.mktemp("family")
    with ExitStack() as running:
        broker = Broker(folder)
        running.callback(broker.stop)
        yield Family(folder, broker, running)


def shows(now, before, key, want):
    have = now.get(key)
    if key == "temperature" and have is None and now.get("target_temp_low"):
        return now["target_temp_low"] <= want <= now["target_temp_high"]
    if want in ("higher", "lower"):
        return have is not None and have != before.get(key) and (have > (before.get(key) or 0)) == (want == "higher")
    if isinstance(want, (int, float)) and isinstance(have, (int, float)):
        return abs(have - want) <= (1.5 if key in ("brightness", "percentage") else 0.01)
    return have == want or key == "state" and have in ON_ITS_WAY.get(want, [])


def is_entry(entry, want, family):
    """Whether an entry of the device page, with at most one command, is the wanted one."""
    command = entry["commands"][0] if entry["commands"] else {}
    hours = [want["at"]] if isinstance(want.get("at"), str) else want.get("at")
    return (
        entry["kind"] == want["kind"]
        and (entry["state"] == "paused") == want.get("paused", False)
        and abs(entry["left"] - want.get("seconds", entry["left"])) <= SLACK
        and (not hours or entry["ends"][11:16] in hours)
        and family.devices.get(command.get("device"), {}).get("entity") == want.get("entity")
        and command.get("operation") == want.get("operation")
    )


class Request:
    """Speaks one request, and finds what came of it."""

    def __init__(self, family, number, wanted):
        self.family, self.wanted, assistant, room = family, wanted, family.assistant, wanted["room"]
        for action, entity, *data in wanted.get("given", []):
            assistant.rest(f"/api/services/{action.replace('.', '/')}", {"entity_id": entity, **(data or [{}])[0]})
        self.results = []
        for turn in range(len(wanted["say"])):
            self.before = {entity: assistant.entity(entity) for entity in wanted.get("states", {})}
            self.waited, mark = family.waiting(room), len(family.broker.seen)
            try:
                self.results.append(
                    family.units[room].hear(DAY.with_suffix("") / f"{number}-{turn}.opus", patience=ANSWER)
                )
            except queue.Empty:
                self.results.append({"text": None, "outcome": "unheard", "reply": "", "commands": []})
        self.result, self.waiting = self.results[-1], family.waiting(room)
        calls = map(json.loads, family.broker.since(mark, f"sayso/{room}/call"))
        self.called = {
            entity for call in calls for entity in call["entities"] if not entity.startswith("conversation.")
        }
        self.unmet = self.unmet_states(TRAVEL if self.called else 0)

    def unmet_states(self, seconds):
        deadline = time.monotonic() + seconds
        while True:
            states = {entity: self.family.assistant.entity(entity) for entity in self.wanted.get("states", {})}
            unmet = {
                entity
                for entity, want in self.wanted.get("states", {}).items()
                if not all(shows(states[entity], self.before[entity], *pair) for pair in want.items())
            }
            if not unmet & self.called or time.monotonic() > deadline:
                return unmet
            time.sleep(0.2)

    def strays(self):
        """The entries that it has added or changed and nobody wanted, and the wanted ones that are missing."""
        entries = [
            entry | {"commands": [one] if one else []} for entry in self.waiting for one in entry["commands"] or [None]
        ]
        missing = []
        for want in self.wanted.get("waiting", []):
            fitting = [entry for entry in entries if is_entry(entry, want, self.family)]
            if fitting:
                entries.remove(fitting[0])
            if not fitting or want.get("name", "").lower().replace(" ", "") not in (
                fitting[0]["name"] or ""
            ).lower().replace(" ", ""):
                missing.append(want)
        unchanged = {(entry["id"], entry["ends"]) for entry in self.waited}
        return [entry for entry in entries if (entry["id"], entry["ends"]) not in unchanged], entries, missing

    def is_wrong(self):
        """It acted on another entity, left one in another state, or set or cancelled what nobody asked for."""
        wanted = self.wanted
        allowed = {*wanted.get("states", {}), *wanted.get("may", [])}
        # After an earlier turn that was missed, the last may rightly do something else.
        is_on_track = all(result["outcome"] in ("act", "answer") for result in self.results[:-1])
        is_lost = len(self.waiting) < min(len(self.waited), len(wanted.get("waiting", self.waited)))
        has_failed = self.result["outcome"] == "fail"
        return bool(
            self.called - allowed
            or self.called & self.unmet
            and not has_failed
            or is_on_track
            and (self.strays()[0] or is_lost)
        )

    def is_served(self):
        wanted, result = self.wanted, self.result
        if wanted.get("nothing"):
            return result["outcome"] not in ("act", "pass")
        if wanted.get("assist"):
            return result["outcome"] == "pass" and self.is_assists_answer()
        _, others, missing = self.strays()
        return (
            result["outcome"] == ("answer" if "answer" in wanted else "act")
            and bool(re.search(wanted.get("answer", ""), result["reply"], re.IGNORECASE))
            and not self.unmet
            and set(wanted.get("states", {})) <= self.called
            and not ("waiting" in wanted and (others or missing))
        )

    def is_assists_answer(self):
        """The item is on the list; or the reply is Assist's to the sentence as it was written, if Assist knows it."""
        assistant = self.family.assistant
        items = " ".join(item["name"] for item in assistant.rest("/api/shopping_list")).lower()
        own = assistant.command("conversation/process", text=self.wanted["say"][-1], language="en")["response"]
        if own["response_type"] == "error":
            return bool(self.result["reply"])
        if "listed" in self.wanted:
            return self.wanted["listed"].lower() in items
        return self.result["reply"] == own["speech"]["plain"]["speech"]


def test_the_import_guards_only_the_routine_that_unlocks(family):
    assert {device["entity"] for device in family.devices.values() if device.get("guarded")} == {"script.welcome"}


def test_another_import_upgrades_a_device_that_was_a_switch_unless_it_has_been_edited(family, tmp_path):
    def as_switch(entity, name):
        """Its table and its record, as version 0.1.0 wrote them."""
        checksum = zlib.crc32(f"entity={entity}\nkind=switch\nnames={name}\n\n".encode())
        table = f'[devices.{entity.split(".")[1]}]\nkind = "switch"\nnames = ["{name}"]\nentity = "{entity}"\n'
        return table, f'"{entity}" = "{checksum:08x}"\n'

    tables, records = zip(
        as_switch("lawn_mower.my_lawn_mower", "Mower"),
        as_switch("humidifier.dehumidifier", "Dehumidifier"),
        strict=True,
    )
    file = tmp_path / "home.toml"
    file.write_text(
        "".join(tables).replace('["Dehumidifier"]', '["Dehumidifier", "drier"]') + "[imported]\n" + "".join(records)
    )
    devices = family.run_import(file)
    assert (devices["my_lawn_mower"]["kind"], devices["dehumidifier"]["kind"]) == ("vacuum", "switch")


def test_most_of_the_day_is_served_and_nothing_is_done_wrongly(family):
    day = [json.loads(line) for line in DAY.read_text().splitlines()]
    served, wrong = 0, []
    for number, wanted in enumerate(day, 1):
        request = Request(family, number, wanted)
        is_wrong = request.is_wrong()
        is_served = not is_wrong and request.is_served()
        served += is_served
        wrong += [wanted["say"]] * is_wrong
        if not is_served:
            heard = [(result["text"], result["outcome"], result["reply"]) for result in request.results]
            print("WRONG" if is_wrong else "miss", number, wanted["say"], heard)
        if request.waiting:
            family.clear(wanted["room"])
    print(f"{served} of {len(day)} served, {len(wrong)} wrong")
    assert len(day) >= 150 and not wrong and served >= SERVED * len(day)
