// Shows requests: what was heard, what was made of it, and what came of it.

import { api, button, deviceName, el, find, home, language, roomName, t } from "./common.js";
import { offerCase, offerTeaching } from "./teach.js";

const MOODS = { act: "good", answer: "good", pass: "good", ask: "doubt", ignore: "bad", fail: "bad" };

function word(one, at, suggestion) {
  const isAtFault = suggestion?.is_at_fault && suggestion.words.start <= at && at < suggestion.words.end;
  const sort = isAtFault ? "unknown" : one.concept;
  const stress = el("div.stress");
  stress.style.width = `${Math.round(100 * (one.prominence ?? 0))}%`;
  stress.title = t("stress");
  return el(`div.word.${sort}`, el("span", one.text), stress, el("small", sort && t(`concept.${sort}`)));
}

function command(one) {
  const parts = [t(`operation.${one.operation}`), one.attribute && t(`attribute.${one.attribute}`), one.value];
  const due = one.at ?? (one.after && t("after", one.after));
  const what = [...parts, due].filter((part) => part !== null && part !== undefined).join(" ");
  return el("li", `${deviceName(one.device)}: ${what}`, one.status && el("span.note", ` (${t(`status.${one.status}`)})`));
}

function facts(request) {
  const { latency, compute } = request.timing_ms;
  const isSpoken = request.picture;
  return [
    request.time && new Date(request.time * 1000).toLocaleTimeString(language),
    request.room && roomName(request.room),
    request.satellite,
    latency !== undefined && t("latency", latency),
    request.id && t("compute", compute),
    isSpoken && t("confidence", Math.round(100 * request.confidence)),
    request.focus && t("focus", t(`concept.${request.focus}`)),
    request.priority !== "normal" && t(`priority.${request.priority}`),
  ].filter(Boolean).join(" · ");
}

/** The picture that `sayso explain` draws. It is fetched when it is first opened. */
function picture(id) {
  const frame = el("div.picture");
  const details = el("details", el("summary", t("picture")), frame);
  details.ontoggle = async () => {
    if (frame.firstChild) return;
    const svg = new DOMParser().parseFromString(await api(`requests/${id}/picture`), "image/svg+xml").documentElement;
    for (const label of language === "en" ? [] : svg.querySelectorAll(".label")) {
      label.textContent = t(`concept.${label.textContent}`);
    }
    frame.replaceChildren(svg);
  };
  return details;
}

/** One request. One that was only tried has no id. */
export function describe(request) {
  const outcome = t(`${request.id ? "outcome" : "would"}.${request.outcome}`);
  return el(
    "article.request",
    el("div.row", el("h3", request.text || t("no_words")), el(`span.badge.${MOODS[request.outcome]}`, outcome)),
    el("p.note", facts(request)),
    request.words.length > 0 && el("div.words", request.words.map((one, at) => word(one, at, request.suggestion))),
    request.reason && el("p.reason", t(`reason.${request.reason}`)),
    el("ul.commands", request.commands.map(command)),
    request.reply && el("p.note", t("reply", request.reply)),
    request.notes.map((note) => el("p.note", note)),
    request.picture && picture(request.id),
    request.text && el(
      "div.row",
      button("button.teach", t("this_meant"), () => offerTeaching(request)),
      request.id && button("button.case", t("save_case"), () => offerCase(request)),
    ),
  );
}

/** Adds the new requests, and drops those that the unit no longer keeps. */
export function showRequests({ requests, kept }) {
  const list = find("#request-list");
  [...list.children].filter((card) => !kept.includes(card.requestId)).forEach((card) => card.remove());
  for (const request of requests) {
    list.prepend(Object.assign(el("div.card", describe(request)), { requestId: request.id }));
  }
  const { microphone, wake } = home.unit;
  find("#no-requests").textContent = microphone && wake.length ? t("say_something", wake[0]) : t("no_requests");
  find("#no-requests").hidden = kept.length > 0;
  find("#forget").hidden = kept.length === 0;
}
