blueprint:
  name: Sayso
  domain: automation
  description: >-
    Lets every Sayso unit control the entities that you list here, and tells the units their states.
    One automation serves all units.
  homeassistant:
    min_version: 2025.4.0
  input:
    entities:
      name: Entities that Sayso may control and see
      description: List voice satellites here too, so that alarms and reminders can ring on them.
      selector:
        entity:
          multiple: true
    may_open:
      name: Locks, doors, gates and alarms that Sayso may open
      description: >-
        Without an entry here they can only be locked, closed and armed, and a group or a scene that holds one is refused.
        Each must be in the list above too, and have an `allow` in the keyword file.
      default: []
      selector:
        entity:
          multiple: true
          filter:
            domain: [lock, cover, scene, alarm_control_panel]
    agents:
      name: Conversation agents that Sayso may ask
      description: >-
        A unit asks one only if its settings have an `[assist]` table. No sentence that switches, opens or names a lock,
        a door or an alarm is handed on.
      default: [conversation.home_assistant]
      selector:
        entity:
          multiple: true
          filter:
            domain: conversation

mode: parallel
max: 500

triggers:
  - { id: call, trigger: mqtt, topic: sayso/+/call }
  - { id: go, trigger: mqtt, topic: sayso/+/go }
  - { id: sync, trigger: mqtt, topic: sayso/+/sync }
  - { id: all, trigger: mqtt, topic: homeassistant/status, payload: online }
  - { id: all, trigger: homeassistant, event: start }
  - { id: all, trigger: event, event_type: automation_reloaded }
  - { id: one, trigger: state, entity_id: !input entities }

# Each run changes this automation's own attributes, so if it were listed it would trigger itself for ever.
conditions: >-
  {{ trigger.id != 'one' or not trigger.entity_id.startswith('automation.')
     or trigger.from_state is none or trigger.to_state is none or trigger.from_state.state != trigger.to_state.state }}

variables:
  listed: !input entities
  may_open: !input may_open
  agents: !input agents
  ack_topic: "{{ trigger.topic.rsplit('/', 1)[0] ~ '/ack' if trigger.topic is defined else '' }}"

actions:
  - choose:
      # A call runs only once the unit has sent back a token that this run made. A retained, repeated or
      # late call gets no such answer, and the two clocks need not agree.
      - conditions: "{{ trigger.id == 'call' }}"
        sequence:
          - variables:
              # The actions that a call may name, each with the data keys that it may carry.
              known:
                alarm_control_panel.alarm_arm_away: []
                alarm_control_panel.alarm_arm_home: []
                alarm_control_panel.alarm_arm_night: []
                alarm_control_panel.alarm_arm_vacation: []
                alarm_control_panel.alarm_disarm: []
                assist_satellite.announce: [kind, name, message]
                automation.turn_off: []
                automation.turn_on: []
                button.press: []
                climate.set_fan_mode: [fan_mode]
                climate.set_hvac_mode: [hvac_mode]
                climate.set_preset_mode: [preset_mode]
                climate.set_temperature: [temperature, target_temp_low, target_temp_high]
                climate.turn_off: []
                climate.turn_on: []
                conversation.process: [text, language]
                cover.close_cover: []
                cover.open_cover: []
                cover.set_cover_position: [position]
                cover.stop_cover: []
                fan.set_percentage: [percentage]
                fan.set_preset_mode: [preset_mode]
                fan.turn_off: []
                fan.turn_on: []
                humidifier.set_humidity: [humidity]
                humidifier.set_mode: [mode]
                humidifier.turn_off: []
                humidifier.turn_on: []
                input_boolean.turn_off: []
                input_boolean.turn_on: []
                input_button.press: []
                input_number.set_value: [value]
                input_select.select_option: [option]
                lawn_mower.dock: []
                lawn_mower.pause: []
                lawn_mower.start_mowing: []
                light.turn_off: [transition]
                light.turn_on: [brightness_pct, brightness_step_pct, color_temp_kelvin, rgb_color, transition]
                lock.lock: []
                lock.unlock: []
                media_player.media_next_track: []
                media_player.media_pause: []
                media_player.media_play: []
                media_player.media_previous_track: []
                media_player.select_source: [source]
                media_player.turn_off: []
                media_player.turn_on: []
                media_player.volume_down: []
                media_player.volume_mute: [is_volume_muted]
                media_player.volume_set: [volume_level]
                media_player.volume_up: []
                number.set_value: [value]
                remote.turn_off: []
                remote.turn_on: []
                scene.turn_on: []
                script.turn_on: []
                select.select_option: [option]
                siren.turn_off: []
                siren.turn_on: []
                switch.turn_off: []
                switch.turn_on: []
                vacuum.pause: []
                vacuum.return_to_base: []
                vacuum.set_fan_speed: [fan_speed]
                vacuum.start: []
                vacuum.stop: []
                valve.close_valve: []
                valve.open_valve: []
                valve.set_valve_position: [position]
                valve.stop_valve: []
                water_heater.set_operation_mode: [operation_mode]
                water_heater.set_temperature: [temperature]
                water_heater.turn_off: []
                water_heater.turn_on: []
              call: "{{ trigger.payload_json if trigger.payload_json is defined else none }}"
          - condition: >-
              {{ call is mapping and call.get('id') is string and call.get('action') is string
                 and call.get('data') is mapping and call.get('entities') is list
                 and call.entities | reject('string') | list == [] }}
          - variables:
              token: "t{{ context.id }}"
              asks: "{{ call.action == 'conversation.process' }}"
              # Assist would unlock a door for anybody who can publish here, by any name that the door has.
              could_open: >-
                {% set text = (call.data.get('text') | string | lower) if asks else '' %}
                {% set guarded = states.lock | list + states.alarm_control_panel | list
                     + states.cover | selectattr('attributes.device_class', 'in', ['door', 'garage', 'gate']) | list if asks else [] %}
                {{ asks and (call.data.get('text') is not string or text | length > 1000
                     or call.data.get('language') not in ['en', 'zh-CN']
                     or guarded | map(attribute='name') | map('lower') | select('in', text) | list != []
                     or text is search('lock|disarm|door|gate\\b|garage|门|锁|闸|撤防|[打拉]开|开启|关[闭掉上]')
                     or (text is not match('(what|when|who|where|which|how|why|is|are|does|do|did|will)\\b')
                         or text is search('\\b(and|then|but)\\b|[,;.?!] '))
                        and text is search('\\b(turn|switch|open|raise|(de)?activate|enable|disable|off|position|percent)\\b|%|\\bon\\W*$|^\\W*on\\b')) }}
              refused: >-
                {% set opens = call.action in ['lock.unlock', 'cover.open_cover', 'scene.turn_on', 'alarm_control_panel.alarm_disarm']
                     or call.action == 'cover.set_cover_position' and call.data.get('position') != 0 %}
                {% set found = namespace(pairs=[]) %}
                {% for entity in call.entities %}
                  {# The entity, what it holds as a group or a scene, and what those hold in turn. #}
                  {% set reach = namespace(all=[entity] if opens and entity in listed and entity not in may_open else []) %}
                  {% for _ in range(5) %}
                    {% for member in reach.all %}
                      {% set held = (state_attr(member, 'entity_id') or []) | list
                           + (state_attr(member, 'group_entities') or []) | list %}
                      {% set reach.all = reach.all + held | reject('in', reach.all) | list %}
                    {% endfor %}
                  {% endfor %}
                  {% set covers = reach.all | select('match', 'cover[.]') | map('state_attr', 'device_class') %}
                  {% set why =
                       'not_allowed' if entity not in (agents if asks else listed) or entity == this.entity_id
                         or could_open
                         or call.action not in known
                         or call.action.split('.')[0] != entity.split('.')[0]
                         or call.data | reject('in', known[call.action]) | list
                         or reach.all | select('match', '(lock|alarm_control_panel)[.]') | list
                         or covers | select('in', ['door', 'garage', 'gate']) | list
                       else 'unavailable' if states[entity] is none and not asks or is_state(entity, 'unavailable')
                       else none %}
                  {% if why %}{% set found.pairs = found.pairs + [(entity, why)] %}{% endif %}
                {% endfor %}
                {{ dict(found.pairs) }}
              accepted: "{{ call.entities | reject('in', refused) | unique | list }}"
          - parallel:
              - sequence:
                  - condition: "{{ accepted != [] }}"
                  - wait_for_trigger:
                      - trigger: event
                        event_type: sayso_go
                        event_data: { token: "{{ token }}" }
                    timeout: 2
                  - condition: "{{ wait.trigger is not none }}"
                  - variables: { status: failed, answer: null }
                  - continue_on_error: true
                    sequence:
                      - choose:
                          - conditions: "{{ asks }}"
                            sequence:
                              - action: conversation.process
                                data: "{{ dict(call.data, agent_id=accepted[0]) }}"
                                response_variable: answer
                          # A satellite with timers of its own rings until it is stopped. Any other says the message.
                          - conditions: "{{ call.action == 'assist_satellite.announce' }}"
                            sequence:
                              - variables:
                                  timers: >-
                                    {{ device_entities(device_id(accepted[0]) or '') | select('match', 'timer_list[.]')
                                       | select('has_value') | first | default('') }}
                              - if: "{{ not timers or call.data.kind == 'reminder' }}"
                                then:
                                  - action: assist_satellite.announce
                                    target: { entity_id: "{{ accepted[0] }}" }
                                    data: "{{ {'message': call.data.message | string} }}"
                                else:
                                  - action: "{{ 'timer_list.get_timers' }}"
                                    target: { entity_id: "{{ timers }}" }
                                    response_variable: copies
                                  # A timer's copy rings by itself, unless a restart has lost it.
                                  - if: >-
                                      {{ call.data.kind != 'timer'
                                         or call.data.name not in copies[timers].timers | map(attribute='name') }}
                                    then:
                                      - action: "{{ 'timer_list.create_timer' }}"
                                        target: { entity_id: "{{ timers }}" }
                                        data: "{{ {'name': call.data.name | string, 'duration': {'seconds': 1} } }}"
                        default:
                          - action: "{{ call.action }}"
                            target: { entity_id: "{{ accepted }}" }
                            data: "{{ call.data }}"
                      - variables: { status: done }
                  - action: mqtt.publish
                    data:
                      topic: "{{ ack_topic }}"
                      payload: >-
                        {{ {'id': call.id, 'status': status,
                            'speech': answer.response.speech.get('plain', {}).get('speech', '') if answer else ''} | to_json }}
              - action: mqtt.publish
                data:
                  topic: "{{ ack_topic }}"
                  payload: "{{ {'id': call.id, 'status': 'ready', 'token': token, 'refused': refused} | to_json }}"

      - conditions: "{{ trigger.id == 'go' }}"
        sequence:
          - event: sayso_go
            event_data: { token: "{{ trigger.payload[:64] }}" }

    default:
      # A unit that sends a list on `sync` gets only those states.
      - variables:
          wanted: >-
            {{ [trigger.entity_id] if trigger.id == 'one'
               else listed | select('in', trigger.payload_json) | list
                 if trigger.id == 'sync' and trigger.payload_json is defined and trigger.payload_json is list
               else listed }}
      - repeat:
          for_each: "{{ wanted | batch(100) | list }}"
          sequence:
            - action: mqtt.publish
              data:
                topic: sayso/home-assistant/states
                payload: >-
                  {% set shown = ['brightness', 'color_temp_kelvin', 'current_position', 'current_temperature',
                       'fan_mode', 'fan_speed', 'hs_color', 'humidity', 'hvac_modes', 'mode', 'operation_list', 'percentage',
                       'percentage_step', 'preset_mode', 'source', 'supported_features', 'target_temp_high',
                       'target_temp_low', 'temperature', 'unit_of_measurement', 'volume_level'] %}
                  {% set found = namespace(pairs=[]) %}
                  {% for entity in repeat.item %}
                    {% set known = states[entity] %}
                    {% set report = dict(known.attributes.items() | selectattr(0, 'in', shown), state=known.state)
                         if known else {'state': 'unavailable', 'gone': true} %}
                    {% set found.pairs = found.pairs + [(entity, report)] %}
                  {% endfor %}
                  {{ dict(found.pairs) | to_json }}
      - condition: "{{ trigger.id == 'sync' }}"
      - action: mqtt.publish
        data:
          topic: "{{ ack_topic }}"
          payload: "{{ {'id': 'sync', 'status': 'done', 'time': now().timestamp()} | to_json }}"
