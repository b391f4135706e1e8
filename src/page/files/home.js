// Shows the home: rooms, devices, their states and guards, and the warnings about names.

import { api, el, find, home, t } from "./common.js";

/** Each device's row, and the cell for its state, by its id. */
const rows = new Map();

function row(device) {
  const [name, ...others] = device.names;
  const operations = (key, ids) => ids.length > 0 && t(key, ids.map((id) => t(`operation.${id}`)).join(", "));
  const guard = [operations("needs_yes", device.allowed), operations("is_refused", device.refused)].filter(Boolean);
  const about = [t(`kind.${device.kind}`), ...others.filter((other) => other.toLowerCase() !== name.toLowerCase())];
  const state = el("div.now");
  const item = el(
    "li",
    el("div", name, el("div.note", about.join(" · "))),
    state,
    guard.length > 0 && el("p.note.doubt", t("guarded", guard.join("; "))),
  );
  rows.set(device.id, { item, state });
  return item;
}

function filter() {
  const wanted = find("#filter").value.trim().toLowerCase();
  for (const device of home.devices.values()) {
    const names = [device.id, ...device.names, ...(home.rooms.get(device.room)?.names ?? [])];
    rows.get(device.id).item.hidden = !names.some((name) => name.toLowerCase().includes(wanted));
  }
  for (const room of find("#rooms").children) room.hidden = wanted !== "" && !room.querySelector("li:not([hidden])");
}

async function showWarnings() {
  const [warnings, box] = [await api("warnings"), find("#warnings")];
  box.querySelector("summary").textContent = t("warnings", warnings.length);
  box.querySelector("ul").replaceChildren(...warnings.map(({ kind, names }) => el("li", t(`warning.${kind}`, ...names))));
  box.hidden = warnings.length === 0;
}

/** Fetches the home, and shows it. */
export async function loadHome() {
  const described = await api("home");
  const byId = (all) => new Map(all.map((one) => [one.id, one]));
  Object.assign(home, described, { rooms: byId(described.rooms), devices: byId(described.devices) });
  rows.clear();
  const lists = new Map([...home.rooms.keys(), null].map((id) => [id, el("ul")]));
  described.devices.forEach((device) => lists.get(device.room).append(row(device)));
  const cards = [...lists].filter(([id, list]) => id !== null || list.firstChild).map(([id, list]) => {
    const [name, ...others] = home.rooms.get(id)?.names ?? [t("no_room")];
    return el("section.card.room", el("h2", name), el("p.note", others.join(" · ")), list);
  });
  find("#rooms").replaceChildren(...cards);
  find("#filter").oninput = filter;
  filter();
  showWarnings();
}

function describeLevel(device, attribute, level) {
  const value = typeof level === "number" ? `${Math.round(level * 10) / 10}` : level;
  const isOwn = ["reading", "value", "option"].includes(attribute);
  return isOwn ? `${value} ${device.unit ?? ""}`.trim() : `${t(`attribute.${attribute}`)} ${value}`;
}

export async function showStates() {
  const states = new Map(Object.entries(await api("states")));
  for (const device of home.devices.values()) {
    const { state, levels } = states.get(device.id) ?? { levels: {} };
    const known = Object.entries(levels).map(([attribute, level]) => describeLevel(device, attribute, level));
    const text = [state && t(`state.${state}`), ...known].filter(Boolean).join(", ") || "–";
    const cell = rows.get(device.id).state;
    if (cell.textContent !== text) cell.textContent = text;
    cell.classList.toggle("bad", state === "unavailable");
  }
}
