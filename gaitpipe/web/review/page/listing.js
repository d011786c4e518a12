// The list of people and groups, and the dialog that picks one of them.

import { button, byId, counted, element, fill, percent, setText } from "./dom.js";
import { link, request } from "./link.js";
import { enrolledPicture, picture } from "./pictures.js";

const PAGE = 50;
const MAX_CHOICES = 24;

let shown = PAGE;
let current = null;
let only = null;

const matching = (groups, id) => {
  const wanted = byId(id).value.trim().toLowerCase();
  const exact = ({ title }) => [wanted, `group ${wanted}`].includes(title.toLowerCase());
  return groups.filter(({ title }) => title.toLowerCase().includes(wanted)).sort((one, other) => exact(other) - exact(one));
};

export const isUnnamed = ({ name, key }) => !name && key !== "discarded";
export const listed = () => matching(link.state.groups, "search").filter((group) => !only || isUnnamed(group) === (only === "unnamed"));

export const guessText = ({ name, probability }) => (probability ? `probably ${name} (${percent(probability)})` : `looks like ${name}`);

byId("search").oninput = () => showListing(current, (shown = PAGE));
byId("search").onkeydown = ({ key }) => key === "Enter" && byId("groups").querySelector("button")?.click();
byId("more-groups").onclick = () => showListing(current, (shown += PAGE));
byId("picker-cancel").onclick = () => byId("picker").close();

/** Of a long list, only the part that was asked for is drawn, and the open group's. */
export function showListing(key) {
  current = key;
  const groups = listed();
  const drawn = groups.filter((group, place) => place < shown || group.key === key);
  const counts = { unnamed: link.state.groups.filter(isUnnamed).length, named: link.state.groups.filter(({ name }) => name).length };
  for (const [kind, count] of Object.entries(counts)) {
    setText(`only-${kind}`, `${count} ${kind}`);
    Object.assign(byId(`only-${kind}`), { ariaPressed: only === kind, onclick: () => showListing(current, (only = only === kind ? null : kind)) });
  }
  fill("groups", drawn, () => drawn.map((group) => row(group, () => (location.hash = encodeURIComponent(group.key)))));
  for (const control of byId("groups").querySelectorAll("button")) {
    // One stop for the Tab key, and the arrow keys for the rest.
    const open = control.dataset.key === key;
    Object.assign(control, { ariaCurrent: open, tabIndex: open || !drawn.some((group) => group.key === key) ? 0 : -1 });
  }
  byId("more-groups").hidden = drawn.length === groups.length;
  setText("more-groups", `Show more of the other ${groups.length - drawn.length}`);
}

function row({ key, title, name, count, samples, enrolled, unsaved, guess }, act) {
  const facts = [count ? counted(count, "walk") : "in the gallery", unsaved ? "not saved" : name && count && "saved"].filter(Boolean).join(" · ");
  const words = element(
    "span",
    {},
    element("b", { className: "name" }, title),
    element("span", { className: "quiet" }, facts),
    guess && element("span", { className: guess.probability ? "guess name" : "warning" }, guessText(guess)),
  );
  const cover = samples.length ? picture(samples[0]) : enrolled.length && enrolledPicture(enrolled[0]);
  return element("li", {}, button([cover, words], key, act, { className: "row", dataset: { tone: name ? "named" : "" } }));
}

/** Asks which group the `selection` of the group `from` is to join. Those that it is likeliest to be come first. */
export function pickGroup(title, from, selection, { follow, done }) {
  const { groups, questions } = link.state;
  const asked = questions.flatMap(({ group, other }) => (group.key === from.key ? [other] : other.key === from.key ? [group] : []));
  const byKey = new Map([...asked, ...groups].map((group) => [group.key, group]));
  const choices = [...byKey.values()].filter(({ key }) => key !== from.key && key !== "discarded");
  const choose = async ({ key, name }) => {
    const keepsName = selection.groups && from.name && !name;
    try {
      await request({ do: "move", ...(keepsName ? { groups: [key], into: from.key } : { ...selection, into: key }) }, { follow });
      byId("picker").close();
      done();
    } catch (error) {
      setText("picker-refusal", error.message);
    }
  };
  const draw = () => byId("choices").replaceChildren(...matching(choices, "picker-search").slice(0, MAX_CHOICES).map((group) => row(group, () => choose(group))));
  Object.assign(byId("picker-search"), { value: "", oninput: draw });
  byId("picker-form").onsubmit = (event) => {
    event.preventDefault();
    if (byId("picker-search").value) byId("choices").querySelector("button")?.click();
  };
  setText("picker-title", title);
  setText("picker-refusal", "");
  draw();
  byId("picker").showModal();
}
