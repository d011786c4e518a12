// The card that enrols someone: the ring of views, and the walks so far.

import { button, byId, counted, element, fill, once, setText, thumbnail } from "./dom.js";
import { act, pngUrl } from "./link.js";

const ARCS = [...byId("ring").querySelectorAll("path")];
const VIEW_COUNT = new Set(ARCS.map((arc) => arc.dataset.view)).size;

let enrolment = null;

const keptWalks = () => enrolment.walks.filter((walk) => walk.kept);

byId("enrol-form").onsubmit = (event) => {
  event.preventDefault();
  act({ do: "enroll", name: byId("name").value.trim() });
};
// Where Start was, the second click of a double click may land on one of these.
byId("save").onclick = once(() => act({ do: "save", walks: keptWalks().map((walk) => walk.id) }));
byId("cancel").onclick = once(() => act({ do: "cancel" }));

export function showEnrolment(state) {
  const focus = document.activeElement;
  const handOver = !enrolment !== !state.enrolment && (focus === document.body || byId("enrol").contains(focus));
  enrolment = state.enrolment;
  byId("enrol-form").hidden = Boolean(enrolment);
  byId("enrolling").hidden = byId("banner").hidden = !enrolment;
  if (handOver) byId(enrolment ? "save" : "name").focus({ preventScroll: true });
  if (!enrolment) return;

  const { name, walks, enrolled, notice, views, next } = enrolment;
  const kept = keptWalks().length;
  const leftOut = walks.length > kept && `${counted(walks.length - kept, "walk")} below will not be saved.`;
  const step = next ? `${name}: ${next.directions}${walks.length ? "" : ", alone and at your usual pace"}.` : `Every view of ${name} is covered.`;
  byId("name").value = "";
  byId("save").ariaDisabled = !kept; // not `disabled`, which cannot hold the keyboard's focus
  setText("save", kept ? `Save ${counted(kept, "walk")}` : "Save");
  setText("banner", `Enrolling ${name} · ${next?.directions ?? "every view is covered"}`);
  setText("enrol-step", step);
  setText("enrol-adds", [enrolled && `These add to the ${counted(enrolled, "walk")} under that name.`, kept && next && "You can also save now.", leftOut].filter(Boolean).join(" "));
  setText("enrol-notice", notice ?? "");
  setText("ring-count", `${views.length} of ${VIEW_COUNT}`);
  byId("ring").ariaLabel = `Views covered: ${views.join(", ") || "none"}`;
  for (const arc of ARCS) {
    arc.classList.toggle("covered", views.includes(arc.dataset.view));
    arc.classList.toggle("next", next?.view === arc.dataset.view);
  }
  fill("taken", walks, () => walks.map(offeredWalk));
}

/** A discarded walk keeps its place, so that it can be taken back. */
function offeredWalk({ id, gei, view, kept, doubt }, index) {
  const verb = kept ? "Discard" : "Keep";
  return element(
    "li",
    { className: kept ? "" : "left-out" },
    thumbnail(pngUrl(gei)),
    element("span", { className: doubt ? "warning" : "quiet" }, doubt ?? (kept ? view : "discarded")),
    button(verb, id, () => act({ do: verb.toLowerCase(), walk: id }), { ariaLabel: `${verb} walk ${index + 1}` }),
  );
}
