// Enrolment and the gallery.

import { byId, counted, element, fill, pngUrl, setText, thumbnail, walkUrl } from "./dom.js";
import { send } from "./link.js";

const ENOUGH_WALKS = 3;

let enrolment = null;

byId("enrol-form").onsubmit = (event) => {
  event.preventDefault();
  send({ do: "enroll", name: byId("name").value.trim() });
};
byId("save").onclick = () => send({ do: "save", walks: enrolment.walks.map((walk) => walk.id) });
byId("cancel").onclick = () => send({ do: "cancel" });
byId("question-no").onclick = () => byId("question").close();

export function showEnrolment(state) {
  const handOver = !enrolment !== !state.enrolment && byId("enrol").contains(document.activeElement);
  enrolment = state.enrolment;
  byId("enrol-form").hidden = Boolean(enrolment);
  byId("enrolling").hidden = byId("banner").hidden = !enrolment;
  if (handOver) byId(enrolment ? "enrol-step" : "name").focus({ preventScroll: true });
  if (!enrolment) return;

  const { name, walks, enrolled, notice } = enrolment;
  const taken = counted(walks.length, "walk");
  byId("name").value = "";
  byId("save").disabled = !walks.length;
  setText("save", walks.length ? `Save ${taken}` : "Save");
  setText("banner", `Enrolling ${name} · ${taken}`);
  setText("enrol-step", nextStep(name, walks.length) + (enrolled ? ` These add to the ${counted(enrolled, "walk")} under that name.` : ""));
  setText("enrol-notice", notice ?? "");
  fill("taken", walks, takenWalks);
}

function nextStep(name, count) {
  if (count === 0) return `${name}: walk across the picture, alone and at your usual pace.`;
  if (count < ENOUGH_WALKS) return `Good. Now walk past ${count % 2 ? "the other way" : "once more"}, ${name}.`;
  return `That is enough. Save if all of these are ${name}.`;
}

function takenWalks(walks) {
  const taken = walks.map(({ id, gei, answer, doubt }, index) => {
    const onclick = () => send({ do: "discard", walk: id });
    return element(
      "li",
      {},
      thumbnail(pngUrl(gei)),
      element("span", { className: doubt ? "warning" : "quiet" }, doubt ?? counted(answer.cycles, "cycle")),
      element("button", { className: "small", ariaLabel: `Discard walk ${index + 1}`, onclick, dataset: { key: id } }, "Discard"),
    );
  });
  const slot = () => element("li", { ariaHidden: true }, element("div", { className: "gei waiting" }));
  return [...taken, ...Array.from({ length: ENOUGH_WALKS - walks.length }, slot)];
}

export function showGallery({ gallery: { people, count, problem } }) {
  const all = counted(count, "person", "people");
  setText("gallery-count", people.length < count ? `the first ${people.length} of ${all}` : count ? all : "");
  setText("gallery-problem", problem ?? "");
  fill("people", people, () => people.map(personRow));
}

function personRow({ name, count, walks }) {
  const button = (verb, onclick) =>
    element("button", { className: "small", ariaLabel: `${verb} ${name}`, onclick, dataset: { key: `${verb} ${name}` } }, verb);
  const warning = `This erases ${counted(count, "walk")} from the gallery, and cannot be undone.`;
  return element(
    "li",
    {},
    element("div", { className: "thumbnails" }, ...walks.map((id) => thumbnail(walkUrl(id)))),
    element("div", { className: "who" }, element("b", { className: "clipped", title: name }, name), element("span", { className: "quiet" }, counted(count, "walk"))),
    button("Rename", () => ask("Rename", name, "", (to) => send({ do: "rename", name, to }))),
    button("Remove", () => ask("Remove", name, warning, () => send({ do: "remove", name }))),
  );
}

/** With a warning the dialog asks for consent, and without one for a new name. */
function ask(verb, name, warning, act) {
  const input = Object.assign(byId("question-input"), { value: name, hidden: Boolean(warning) });
  setText("question-title", `${verb} ${name}`);
  setText("question-text", warning);
  setText("question-yes", verb);
  byId("question-yes").classList.toggle("danger", Boolean(warning));
  byId("question-form").onsubmit = (event) => {
    event.preventDefault();
    byId("question").close();
    act(input.value.trim());
  };
  byId("question").showModal();
  if (!warning) input.select();
}
