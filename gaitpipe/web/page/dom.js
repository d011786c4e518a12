// Small tools for the document. Text only ever enters it as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const { dataset, ...rest } = properties;
  const made = Object.assign(document.createElement(tag), rest);
  Object.assign(made.dataset, dataset);
  made.append(...children.filter(Boolean));
  return made;
}

/** Leaves equal text alone, so that a screen reader does not repeat it. */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

const filledFrom = new Map();

/** Rebuilds a list only when its data has changed, and keeps the keyboard on the control with its `data-key`, or in its place. */
export function fill(id, data, build) {
  const json = JSON.stringify(data);
  if (filledFrom.get(id) === json) return;
  filledFrom.set(id, json);
  const list = byId(id);
  const controls = () => [...list.querySelectorAll("[data-key]")];
  const place = controls().indexOf(document.activeElement);
  const key = document.activeElement?.dataset.key;
  list.replaceChildren(...build(data));
  if (place >= 0 && !focusOn(key, list)) (controls()[place] ?? controls().at(-1))?.focus({ preventScroll: true });
}

export function focusOn(key, within = document) {
  const control = within.querySelector(`[data-key="${CSS.escape(key)}"]`);
  control?.focus({ preventScroll: true });
  return Boolean(control);
}

/** A button that acts once on a double click, since by the second click another may have taken its place. */
export function button(label, key, act, properties = {}) {
  const dataset = { ...properties.dataset, key };
  return element("button", { type: "button", className: "small", ...properties, dataset, onclick: once(act) }, ...[label].flat());
}

export const once = (act) => (event) => event.detail > 1 || act(event);

export const counted = (count, noun, plural = `${noun}s`) => `${count} ${count === 1 ? noun : plural}`;
export const thumbnail = (src) => element("div", { className: "gei" }, element("img", { loading: "lazy", alt: "", src }));
export const percent = (probability) => `${Math.min(Math.round(100 * probability), 99)}%`;

export const HEADINGS = { left: "going left", right: "going right", toward: "coming closer", away: "going away" };
