# The rest of entities.toml. The made-up lights and switches are added when the test starts.
homeassistant:
  unit_system: metric
  time_zone: UTC
logger:
  default: warning
demo:
automation: !include automations.yaml
input_boolean:
  guest_mode:
  cat_feeder:
input_number:
  car_charge_limit: { min: 50, max: 100, step: 5, unit_of_measurement: "%" }
  cat_feeder_portions: { min: 1, max: 6, step: 1 }
input_select:
  dishwasher_program:
    options: [Eco, Quick, Intensive, Auto]
scene:
  - { id: dinner, name: Dinner, entities: { light.dining_pendant: "on" } }
  - { id: movie_time, name: Movie Time, entities: { light.ceiling_lights: "off" } }
script:
  feed_cat:
    sequence:
      - { action: input_boolean.toggle, target: { entity_id: input_boolean.cat_feeder } }
  good_morning:
    sequence:
      - { action: cover.open_cover, target: { entity_id: cover.bedroom_curtains } }
      - { action: switch.turn_on, target: { entity_id: switch.coffee_machine } }
  good_night:
    sequence:
      - { action: light.turn_off, target: { area_id: [kitchen, living_room] } }
      - if: "{{ is_state('lock.front_door', 'unlocked') }}"
        then: [{ action: lock.lock, target: { entity_id: lock.front_door } }]
  leaving:
    sequence:
      - { action: script.good_night }
      - { action: cover.close_cover, entity_id: cover.garage_door }
  welcome:
    sequence:
      - parallel:
          - { action: light.turn_on, target: { entity_id: light.porch_light } }
          - { action: lock.unlock, target: { area_id: hallway } }
template:
  - sensor:
      - { name: Car Battery, unique_id: car, state: 80, unit_of_measurement: "%", device_class: battery }
      - { name: Emmas Room Temperature, unique_id: emma, state: 19.5, unit_of_measurement: °C, device_class: temperature }
      - { name: Freezer Temperature, unique_id: freezer, state: -18, unit_of_measurement: °C, device_class: temperature }
      - { name: House Power, unique_id: power, state: 640, unit_of_measurement: W, device_class: power }
      - { name: Living Room Humidity, unique_id: humidity, state: 48, unit_of_measurement: "%", device_class: humidity }
      - { name: Living Room Temperature, unique_id: lounge, state: 21.5, unit_of_measurement: °C, device_class: temperature }
      - { name: Office CO2, unique_id: co2, state: 820, unit_of_measurement: ppm, device_class: carbon_dioxide }
      - { name: Washing Machine Status, unique_id: washer, state: finished }
  - binary_sensor:
      - { name: Back Door Contact, unique_id: contact, state: "off", device_class: door }
      - { name: Emmas Window, unique_id: window, state: "on", device_class: window }
      - { name: Sink Leak, unique_id: leak, state: "off", device_class: moisture }
