// The two dialogs: teaching a name or a word, and saving a case.

import { api, attempt, button, el, find, home, onSubmit, roomName, t } from "./common.js";

function open(dialog) {
  dialog.querySelector(".error").textContent = "";
  dialog.querySelector(".cancel").onclick = () => dialog.close();
  dialog.showModal();
}

/** What a phrase can mean. The likeliest sort comes first, and the devices of the speaker's room lead theirs. */
function meanings(tag, room) {
  const option = (text, means) => new Option(text, JSON.stringify(means));
  const group = (key, options) => Object.assign(el("optgroup", options), { label: t(key) });
  const devices = [...home.devices.values()].sort((a, b) => (b.room === room) - (a.room === room));
  const label = (device) => (device.room ? `${device.names[0]} (${roomName(device.room)})` : device.names[0]);
  const groups = {
    thing: group("a_device", devices.map((device) => option(label(device), { device: device.id }))),
    place: group("a_room", [...home.rooms.values()].map(({ id, names }) => option(names[0], { room: id }))),
    action: group("a_word", home.headings.map((word) => option(t(`operation.${word}`), { word }))),
  };
  return [new Option(t("choose"), ""), ...new Set([groups[tag], ...Object.values(groups)])];
}

function announce(...children) {
  const card = el("div.card.lesson", children, el("p.error"));
  const actions = el("div.row", button("button", t("close"), () => card.remove()));
  card.append(actions);
  find("#lessons").prepend(card);
  card.scrollIntoView({ block: "nearest" });
  return { card, actions };
}

function announceLesson(phrase, meaning, { edit, had_meaning, now }) {
  const result = now && el("p.note", t("now_gives", now.text, now.reply || t(`would.${now.outcome}`)));
  const warning = had_meaning && el("p.doubt", t("had_meaning", phrase));
  const { card, actions } = announce(el("p", t("taught", phrase, meaning)), warning, result);
  const undo = async () => {
    await api("undo", { edit });
    card.remove();
    announce(el("p", t("undone", phrase)));
  };
  actions.prepend(button("button.undo", t("undo"), () => attempt(card, undo)));
}

export function offerTeaching(request) {
  const dialog = find("#teach");
  const form = dialog.querySelector("form");
  const { phrase, means } = form.elements;
  const { tag, words } = request.suggestion ?? { tag: "thing", words: { start: 0, end: 0 } };
  const chosen = new Set(request.words.slice(words.start, words.end));
  const spell = () => {
    phrase.value = request.words.filter((word) => chosen.has(word)).map((word) => word.text.toLowerCase()).join(home.space);
  };
  const chip = (word) => {
    const one = button("button", word.text, () => {
      if (!chosen.delete(word)) chosen.add(word);
      one.ariaPressed = chosen.has(word);
      spell();
    });
    one.ariaPressed = chosen.has(word);
    return one;
  };
  dialog.querySelector(".words").replaceChildren(...request.words.map(chip));
  spell();
  means.replaceChildren(...meanings(tag, request.room));
  onSubmit(form, async () => {
    const lesson = { phrase: phrase.value, means: JSON.parse(means.value) };
    const taught = await api("teach", { lesson, sentence: { text: request.text, room: request.room } });
    dialog.close();
    find("#tried").replaceChildren();
    announceLesson(lesson.phrase, means.selectedOptions[0].text, taught);
  });
  open(dialog);
  means.focus();
}

export async function offerCase(request) {
  const dialog = find("#case");
  const form = dialog.querySelector("form");
  const wanted = (result) => (result?.outcome === "ask" ? ["ask"] : (result?.shorthand ?? []));
  // A refused request may have been mended since.
  const now = () => api("try", { text: request.text, room: request.room }).catch(() => null);
  form.elements.want.value = wanted(request.shorthand.length > 0 ? request : ((await now()) ?? request)).join(", ");
  dialog.querySelector(".sentence").textContent = request.text;
  onSubmit(form, async ({ want }) => {
    const commands = want.value.split(/[,，]/).map((one) => one.trim()).filter(Boolean);
    const { file } = await api(`requests/${request.id}/case`, { want: commands });
    dialog.close();
    announce(el("p", t("case_saved", file)));
  });
  open(dialog);
}
