// The card that lists the enrolled people.

import { button, byId, counted, element, fill, focusOn, setText, thumbnail } from "./dom.js";
import { request, send, walkUrl } from "./link.js";
import { ask, suggestNames } from "./notices.js";

const MIN_SEARCHED_PEOPLE = 7;

byId("search").oninput = () => send({ do: "search", text: byId("search").value });

export function showGallery({ gallery: { people, count, found, problem } }) {
  const parts = [people.length < found && `the first ${people.length}`, found < count && `${found} found`, count && counted(count, "person", "people")];
  setText("gallery-count", parts.filter(Boolean).join(" of "));
  byId("search").hidden = count < MIN_SEARCHED_PEOPLE && !byId("search").value;
  setText("gallery-problem", problem ?? "");
  byId("nobody").hidden = Boolean(problem || count);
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
