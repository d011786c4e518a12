// The card that lists the enrolled people.

import { button, byId, counted, element, fill, focusOn, setText, thumbnail } from "./dom.js";
import { request, walkUrl } from "./link.js";
import { ask, suggestNames } from "./notices.js";

export function showGallery({ gallery: { people, count, problem } }) {
  const all = counted(count, "person", "people");
  setText("gallery-count", people.length < count ? `the first ${people.length} of ${all}` : count ? all : "");
  setText("gallery-problem", problem ?? "");
  byId("nobody").hidden = Boolean(problem);
  fill("people", people, () => people.map(personRow));
  suggestNames(people.map(({ name }) => name));
}

function personRow({ name, count, walks }) {
  const action = (verb, question, command) =>
    button(verb, `${verb} ${name}`, () => ask({ title: `${verb} ${name}`, verb, ...question }, (to) => request(command(to))), { ariaLabel: `${verb} ${name}` });
  const renaming = { label: "New name", value: name, suggest: false, done: (to) => focusOn(`Rename ${to.normalize()}`) || focusOnList() };
  const removing = { text: `This erases ${counted(count, "walk")} from the gallery, and cannot be undone.`, danger: true, done: focusOnList };
  return element(
    "li",
    {},
    element("div", { className: "thumbnails" }, ...walks.map((id) => thumbnail(walkUrl(id)))),
    element("b", { className: "name" }, name),
    element("span", { className: "quiet" }, counted(count, "walk")),
    action("Rename", renaming, (to) => ({ do: "rename", name, to })),
    action("Remove", removing, () => ({ do: "remove", name })),
  );
}

const focusOnList = () => (byId("people").querySelector("button") ?? byId("enrol").querySelector(":scope > :not([hidden]) :is(input, button)")).focus();
