// Logs in, and keeps the page up to date while it can be seen.

import { api, deviceName, el, find, home, language, onSubmit, t } from "./common.js";
import { loadHome, showStates } from "./home.js";
import { describe, showRequests } from "./requests.js";

/** Milliseconds between two looks at the unit, and at its devices' states. */
const PERIOD = 250;
const STATES_PERIOD = 1000;

/** What the page has from the unit so far. */
const seen = { run: null, home: null, request: 0, statesAt: 0, health: "" };

function showHealth({ online, muted, problem, level }) {
  const lines = [
    online ? ["good", t("online")] : ["bad", t("offline")],
    muted && ["doubt", t("muted")],
    problem && ["bad", problem],
  ].filter(Boolean);
  // Left alone while it is the same, so that a fault can be selected and copied.
  if (seen.health !== lines.join()) find("#health").replaceChildren(...lines.map(([mood, text]) => el(`li.${mood}`, text)));
  seen.health = lines.join();
  find("#level").value = level ?? -70;
  find("#decibels").textContent = level === null ? "–" : `${level} dB`;
}

function showTimers({ timers, count }) {
  const clock = (seconds) => {
    const parts = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
    return parts.slice(parts[0] ? 0 : 1).map((part, at) => `${part}`.padStart(at ? 2 : 1, "0")).join(":");
  };
  const line = ({ kind, name, state, left, commands }) => {
    const orders = commands.map((one) => `${deviceName(one.device)}: ${t(`operation.${one.operation}`)}`);
    const what = orders.join(", ") || [t(`timer.${kind}`), name].filter(Boolean).join(": ");
    return el("li", el("span", what), el("b", state === "waiting" ? clock(left) : t(`timer.${state}`)));
  };
  const more = count > timers.length ? [el("li.note", t("more", count - timers.length))] : [];
  find("#timers").replaceChildren(...timers.map(line), ...more);
}

function showUnit() {
  const [room, isFirst] = [find("#try").elements.room, seen.home === null];
  const chosen = isFirst ? home.unit.room : room.value;
  const options = [...home.rooms.values()].map(({ id, names }) => new Option(names[0], id, false, id === chosen));
  room.replaceChildren(new Option(t("no_room"), ""), ...options);
  find("#unit").textContent = home.unit.name;
  find("#microphone").hidden = !home.unit.microphone;
}

function showLogin(isNeeded) {
  const wasHidden = find("#login").hidden;
  find("#login").hidden = !isNeeded;
  find("#logout").hidden = isNeeded || !home.unit.login;
  document.querySelectorAll(".inside").forEach((part) => (part.hidden = isNeeded));
  if (isNeeded && wasHidden) {
    document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
    find("#login input").focus();
  }
}

async function update() {
  const live = await api(`live?after=${seen.request}`);
  if (seen.run !== null && seen.run !== live.run) return location.reload();
  if (seen.home !== live.home) {
    await loadHome();
    showUnit();
    seen.statesAt = 0;
  }
  Object.assign(seen, { run: live.run, home: live.home, request: Math.max(seen.request, ...live.kept) });
  showLogin(false);
  showHealth(live);
  showTimers(live.timers);
  showRequests(live);
  if (location.hash === "#home" && Date.now() > seen.statesAt + STATES_PERIOD) {
    await showStates();
    seen.statesAt = Date.now();
  }
}

async function follow() {
  try {
    if (!document.hidden) await update();
    find("#lost").hidden = true;
    find("#status").hidden = false;
  } catch (fault) {
    find("#lost").hidden = fault.code === "no_login";
    find("#status").hidden = true;
    if (fault.code === "no_login") return showLogin(true);
  }
  setTimeout(follow, PERIOD);
}

function showView() {
  const view = location.hash === "#home" ? "#home" : "#requests";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === view ? "page" : null;
    find(`${link.hash}-view`).hidden = link.hash !== view;
  }
}

document.documentElement.lang = language;
document.querySelectorAll("[data-text]").forEach((one) => (one.textContent = t(one.dataset.text)));
document.querySelectorAll("[data-label]").forEach((one) => (one.ariaLabel = one.placeholder = t(one.dataset.label)));
find("#language").onclick = () => {
  localStorage.saysoLanguage = language === "en" ? "zh" : "en";
  location.reload();
};
find("#logout").onclick = () => api("logout", {}).finally(() => location.reload());
find("#forget").onclick = () => api("forget", {});
onSubmit(find("#login"), async ({ password }) => {
  localStorage.saysoToken = (await api("login", { password: password.value })).token;
  password.value = "";
  await follow();
});
onSubmit(find("#try"), async ({ text, room }) => {
  find("#tried").replaceChildren(describe(await api("try", { text: text.value, room: room.value || null })));
});
window.onhashchange = showView;
showView();
follow();
