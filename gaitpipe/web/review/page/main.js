// Which group is open, the header, and the keyboard.

import { byId, counted, element, fill, focusOn, setText } from "./dom.js";
import { showGroup } from "./group.js";
import { link, poll, request, undo } from "./link.js";
import { listed, showListing } from "./listing.js";
import { ask, suggestNames } from "./notices.js";
import { showQuestion } from "./questions.js";

const NARROW = matchMedia("(max-width: 860px)");
const MAX_LISTED_CHANGES = 8;

let place = 0; // of the open group in the list, where its successor is found when it goes

const openKey = () => new URLSearchParams(`key=${location.hash.slice(1)}`).get("key");

link.ongroup = (key) => history.replaceState(null, "", `#${encodeURIComponent(key)}`);

link.onstate = () => {
  const { groups, people, changes, notices, undo } = link.state;
  const walksIn = (wanted) => groups.reduce((sum, group) => sum + (wanted(group) ? group.count : 0), 0);
  const [named, all] = [walksIn(({ name }) => name), walksIn(({ key }) => key !== "discarded")];
  const unsaved = changes.reduce((sum, { count }) => sum + count, 0);
  setText("progress-text", `${named} of ${counted(all, "walk")} named`);
  byId("progress").style.setProperty("--share", `${(100 * named) / (all || 1)}%`);
  setText("save", unsaved ? `Save ${counted(unsaved, "walk")}` : named ? "All saved" : "Save");
  byId("save").ariaDisabled = !unsaved;
  Object.assign(byId("undo"), { ariaDisabled: !undo, title: undo ? `Undo ${undo}` : "" });
  byId("forget").hidden = !undo;
  byId("left-out").hidden = !notices.length;
  setText("left-out-count", `${counted(notices.length, "note")} on the inputs`);
  fill("left-out-list", notices, () => notices.map((text) => element("li", { className: "name" }, text)));
  suggestNames([...new Set([...groups.map(({ name }) => name).filter(Boolean), ...people])]);
  showQuestion();
  showOpenGroup();
};

function showOpenGroup() {
  const { groups } = link.state;
  const found = groups.findIndex(({ key }) => key === openKey());
  place = found < 0 ? Math.min(place, groups.length - 1) : found;
  link.ongroup(groups[place].key);
  showListing(groups[place].key);
  showGroup(groups[place]);
}

onhashchange = () => {
  if (!link.state) return;
  showOpenGroup();
  if (NARROW.matches) byId("group").scrollIntoView();
};

byId("undo").onclick = () => undo();

byId("save").onclick = () => {
  const { changes, groups, gallery } = link.state;
  if (!changes.length) return;
  const line = ({ from, to, count }) => `${counted(count, "walk")} ${!from ? `enrolled as ${to}` : to ? `moved from ${from} to ${to}` : `of ${from} erased`}`;
  const grave = changes.filter(({ from }) => from); // these are never cut from the list
  const added = changes.filter(({ from }) => !from);
  const lines = [
    ...[...grave, ...added.slice(0, MAX_LISTED_CHANGES)].map(line),
    added.length > MAX_LISTED_CHANGES && `and the walks of ${counted(added.length - MAX_LISTED_CHANGES, "more person", "more people")}`,
    ...groups.filter(({ name, guess }) => name && guess).map(({ name, guess }) => `\nCheck first: the new walks of ${name} look like ${guess.name}'s.`),
    "\nEach of these people must agree to be enrolled. Saving can be undone.",
  ];
  ask({ title: `Save in ${gallery}`, text: lines.filter(Boolean).join("\n"), verb: "Save", focusOnYes: true }, () => request({ do: "save" }));
};

byId("forget").onclick = () => {
  const text = "This erases the names that are not saved, every merge, split, discard and answer, and the history that Undo needs. What was saved stays enrolled.";
  ask({ title: "Erase my decisions", text, verb: "Erase", danger: true, done: () => byId("title").focus() }, () => request({ do: "forget" }));
};

function step(by) {
  const groups = listed();
  const next = groups[groups.findIndex(({ key }) => key === openKey()) + by];
  if (!next) return;
  link.ongroup(next.key);
  showOpenGroup();
  focusOn(next.key, byId("groups"));
  document.activeElement.scrollIntoView({ block: "nearest" });
}

const press = (id) => () => byId(id).offsetParent && byId(id).click();
const KEYS = {
  y: press("yes"),
  n: press("no"),
  s: press("skip"),
  u: press("undo"),
  m: press("merge"),
  j: () => step(1),
  k: () => step(-1),
  e: () => byId("name").focus(),
  "/": () => byId("search").focus(),
};
const LIST_KEYS = { arrowdown: KEYS.j, arrowup: KEYS.k };

onkeydown = (event) => {
  const { target, ctrlKey, metaKey, altKey, shiftKey, repeat } = event;
  const key = event.key?.toLowerCase();
  if (!link.state || byId("everything").disabled || altKey || document.querySelector("dialog[open]")) return;
  if (target.matches("input:not([type=checkbox])")) return void (key === "escape" && byId("title").focus());
  const action = ctrlKey || metaKey ? key === "z" && !shiftKey && KEYS.u : (KEYS[key] ?? (byId("groups").contains(target) && LIST_KEYS[key]));
  if (!action) return;
  event.preventDefault();
  if (!repeat || [KEYS.j, KEYS.k].includes(action)) action(); // a held key must not answer questions unseen
};

poll();
