"""Starts Home Assistant with a unique id for each demo entity that lacks one, since only then can it have an area."""

import sys

from homeassistant.__main__ import main
from homeassistant.components.demo import humidifier, lock, media_player

for sort in (humidifier.DemoHumidifier, lock.DemoLock, media_player.AbstractDemoPlayer):
    sort.unique_id = property(lambda entity: entity.name)
sys.exit(main())
