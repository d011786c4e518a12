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

/** Rebuilds a list only when its data has changed, and keeps the keyboard on the control with the same `data-key`. */
export function fill(id, data, build) {
  const json = JSON.stringify(data);
  if (filledFrom.get(id) === json) return;
  filledFrom.set(id, json);
  const list = byId(id);
  const key = list.contains(document.activeElement) && document.activeElement.dataset.key;
  list.replaceChildren(...build(data));
  if (key) {
    const controls = [...list.querySelectorAll("[data-key]")];
    (controls.find((control) => control.dataset.key === key) ?? controls[0])?.focus();
  }
}

export const counted = (count, noun, plural = `${noun}s`) => `${count} ${count === 1 ? noun : plural}`;
export const pngUrl = (base64) => `data:image/png;base64,${base64}`;
export const walkUrl = (id) => `walks/${id}.png`;
export const thumbnail = (src) => element("div", { className: "gei" }, element("img", { loading: "lazy", alt: "", src }));
export const toneOf = (answered, person) => (!answered ? "measuring" : person === null ? "unknown" : "named");

const style = getComputedStyle(document.documentElement);
export const colours = Object.fromEntries(
  ["named", "unknown", "measuring", "quiet", "page", "line"].map((name) => [name, style.getPropertyValue(`--${name}`)]),
);
