// Prints facts from zigbee-herdsman-converters as JSON. Run it where the packages `current` and `older` are installed.
//   list                              `bridge/devices`, with one device for each definition
//   report PACKAGE CONVERTER DATA OPTIONS   the state that a converter makes of a Zigbee message
const { createRequire } = require("node:module");
const load = createRequire(`${process.cwd()}/`);
const [job, ...rest] = process.argv.slice(2);

function list() {
  const { prepareDefinition } = load("current");
  const withoutProse = (key, value) => (["description", "label"].includes(key) ? undefined : value);
  const devices = load("current/devices/index").default.map((raw, number) => {
    const { exposes, model } = prepareDefinition(raw);
    return {
      friendly_name: `unit ${number}`,
      ieee_address: `0x${number.toString(16).padStart(16, "0")}`,
      type: "Router",
      definition: { model, exposes: typeof exposes === "function" ? exposes({ isDummyDevice: true }, {}) : exposes },
    };
  });
  return JSON.stringify(devices, withoutProse);
}

function report(name, converter, data, options) {
  const { convert } = load(name).fromZigbee[converter];
  return JSON.stringify(convert({}, { data: JSON.parse(data) }, () => {}, JSON.parse(options), {}));
}

process.stdout.write({ list, report }[job](...rest));
