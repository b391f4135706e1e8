// What every part of the page needs: elements, texts and the unit's API.

import { TEXTS } from "./texts.js";

const CHINESE = (localStorage.saysoLanguage ?? navigator.language).startsWith("zh");
export const language = CHINESE ? "zh" : "en";

/** The text with this key, with `{0}` and so on filled in. An unknown key, such as a home's own value, is its own text. */
export function t(key, ...values) {
  const text = Object.hasOwn(TEXTS, key) ? TEXTS[key][Number(CHINESE)] : key.split(".").pop().replaceAll("_", " ");
  return text.replace(/\{(\d)\}/g, (_, index) => values[index]);
}

export const find = (selector) => document.querySelector(selector);

/** A new element, such as `el("p.note", "text")`. Strings become text nodes, so no name can become markup. */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export function button(name, text, onclick) {
  return Object.assign(el(name, text), { type: "button", onclick });
}

/** A refusal by the unit. Its own message is English, and holds the details. */
export class Refusal extends Error {
  constructor({ code, message }) {
    const details = ["name", "faulty", "write"].includes(code) ? `\n${message}` : "";
    super(CHINESE ? t(`error.${code}`) + details : message);
    this.code = code;
  }
}

/** Gets `path`, or posts `body` to it. */
export async function api(path, body) {
  const headers = localStorage.saysoToken ? { Authorization: `Bearer ${localStorage.saysoToken}` } : {};
  const post = { method: "POST", body: JSON.stringify(body), headers: { ...headers, "Content-Type": "application/json" } };
  const response = await fetch(`api/${path}`, body ? post : { headers });
  if (response.ok) return response.json();
  const code = response.status === 413 ? "too_long" : "failed";
  throw new Refusal(await response.json().catch(() => ({ code, message: t(`error.${code}`) })));
}

/** Runs `action` with the buttons of `box` disabled, and shows its fault there. */
export async function attempt(box, action) {
  const [error, buttons] = [box.querySelector(".error"), box.querySelectorAll("button")];
  error.textContent = "";
  buttons.forEach((one) => (one.disabled = true));
  try {
    await action();
  } catch (fault) {
    error.textContent = fault instanceof Refusal ? fault.message : t("lost");
  }
  buttons.forEach((one) => (one.disabled = false));
}

export function onSubmit(form, action) {
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(form, () => action(form.elements));
  };
}

/** The unit's home, with its rooms and devices by id. */
export const home = { rooms: new Map(), devices: new Map() };

export const roomName = (id) => home.rooms.get(id)?.names[0] ?? id;
export const deviceName = (id) => home.devices.get(id)?.names[0] ?? t(id);
