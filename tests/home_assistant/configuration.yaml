homeassistant:
  unit_system: metric
  time_zone: UTC
logger:
  default: warning
demo:
automation: !include automations.yaml
input_boolean:
  cinema:
input_select:
  cup:
    options: [small, large]
script:
  goodbye:
    alias: Goodbye
    sequence: []
scene:
  - id: movie_night
    name: Movie night
    entities:
      input_boolean.cinema: "on"
  - id: leave
    name: Leave
    entities:
      lock.kitchen_door: unlocked
cover:
  - platform: group
    name: Inner covers
    unique_id: inner
    entities: [cover.garage_door, cover.hall_window]
  - platform: group
    name: Outer covers
    unique_id: outer
    entities: [cover.inner_covers]
  - platform: group
    name: Window shades
    unique_id: shades
    entities: [cover.hall_window]
template:
  - switch:
      - name: Garden pump
        unique_id: stuck
        state: "{{ false }}"
        turn_on: [{ delay: 0 }]
        turn_off: [{ delay: 0 }]
      - name: Broken heater
        unique_id: broken
        state: "{{ false }}"
        turn_on: [{ action: input_select.select_option, target: { entity_id: input_select.cup }, data: { option: none } }]
        turn_off: [{ delay: 0 }]
      - name: Gate buzzer
        unique_id: buzzer
        turn_on: [{ delay: 0 }]
        turn_off: [{ delay: 0 }]
