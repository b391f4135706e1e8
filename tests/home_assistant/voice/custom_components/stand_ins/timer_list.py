from homeassistant.components.timer_list import InMemoryTimerListEntity

from . import device


class Timers(InMemoryTimerListEntity):
    _attr_unique_id, _attr_name, _attr_device_info = "timers", "Timers", device("kitchen")

    def __init__(self):
        super().__init__()
        self.entity_id = "timer_list.kitchen"


async def async_setup_entry(hass, entry, add):
    add([Timers()])
