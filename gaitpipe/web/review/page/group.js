// The open group: its name, its timeline and its walks.

import { button, byId, counted, element, fill, once, setText } from "./dom.js";
import { act, fetchJson, link } from "./link.js";
import { guessText, isUnnamed, pickGroup } from "./listing.js";
import { clock, fileName, geiOf, picture, placeOf, replay, replayButton } from "./pictures.js";

const PAGE = 36;

const ticked = new Set();
let group = null;
let walks = [];
let wanted = PAGE;
let lastTicked = null;
let asked = 0;

const whole = () => ({ groups: [group.key] });
const selection = () => ({ walks: [...ticked] });
const focusOnTitle = () => byId("title").focus({ preventScroll: true });
const firstUnnamed = () => link.state.groups.find(isUnnamed);

byId("next").onclick = () => {
  link.ongroup(firstUnnamed().key);
  link.onstate();
  byId("name").focus();
};
byId("naming").onsubmit = async (event) => {
  event.preventDefault();
  if (await act({ do: "name", ...whole(), name: byId("name").value }, { follow: true })) byId(byId("next").hidden ? "title" : "next").focus();
};
byId("guess-yes").onclick = once(() => act({ do: "move", ...whole(), into: group.guess.key }, { follow: true }).then(focusOnTitle));
byId("guess-no").onclick = once(() => act({ do: "deny", group: group.key, other: group.guess.key }).then(focusOnTitle));
byId("merge").onclick = () => pickGroup(`Merge ${group.title} with`, group, whole(), { follow: true, done: focusOnTitle });
byId("discard-all").onclick = once(() => act({ do: "discard", ...whole() }).then(focusOnTitle));
byId("split").onclick = once(() => act({ do: "move", ...selection() }).then(afterSelection));
byId("restore").onclick = once(() => act({ do: "restore", ...selection() }).then(afterSelection));
byId("discard").onclick = once(() => act({ do: "discard", ...selection() }).then(afterSelection));
byId("move").onclick = () => pickGroup(`Move ${counted(ticked.size, "walk")} to`, group, selection(), { done: () => afterSelection(true) });
byId("more-walks").onclick = () => load((wanted += PAGE));

function afterSelection(done) {
  if (!done) return;
  ticked.clear();
  showTicks();
  focusOnTitle();
}

export function showGroup(next) {
  if (next.key !== group?.key) {
    [wanted, walks, lastTicked, byId("name").value] = [PAGE, [], null, ""];
    ticked.clear();
    showTicks();
    for (const id of ["walks", "timelines"]) byId(id).inert = true; // until they are this group's
  }
  group = next;
  const { key, title, name, count, unsaved, guess } = group;
  const discarded = key === "discarded";
  const status = discarded ? "these are not enrolled" : !name ? "check that they are one person, then give a name" : unsaved ? "not saved yet" : "saved in the gallery";
  byId("group").dataset.tone = name ? "named" : "";
  setText("title", title);
  setText("about", `${counted(count, "walk")} · ${status}`);
  setText("guess", guess ? guessText(guess) : "");
  byId("guess").className = guess?.probability ? "guess name" : "warning";
  for (const id of ["guess-yes", "guess-no"]) byId(id).hidden = !guess?.key;
  setText("give-name", name ? "Change name" : "Name");
  byId("restore").hidden = !discarded;
  byId("next").hidden = !name || !firstUnnamed();
  for (const id of ["naming", "merge", "discard-all", "split", "discard"]) byId(id).hidden = discarded;
  load();
}

async function load() {
  const ticket = ++asked;
  const detail = await fetchJson(`group/${wanted}?${new URLSearchParams({ key: group.key })}`).catch(() => null);
  if (!detail || ticket !== asked) return; // the next state tells why it failed
  walks = detail.walks;
  for (const row of ticked) if (!walks.some((walk) => walk.row === row)) ticked.delete(row);
  for (const id of ["walks", "timelines"]) byId(id).inert = false;
  fill("walks", walks, () => walks.map(walkCard));
  fill("timelines", detail.timelines, () => detail.timelines.map(timeline));
  const { recordings, timelines } = detail;
  setText("timeline-count", !recordings ? "these walks have no times" : `${timelines.length < recordings ? `the first ${timelines.length} of ` : ""}${counted(recordings, "recording")}; other people are grey`);
  byId("more-walks").hidden = walks.length >= group.count;
  setText("more-walks", `Show more of the other ${group.count - walks.length}`);
  showTicks();
}

function walkCard(walk, place) {
  const { row, source, start, odd, footage } = walk;
  const box = element("input", { type: "checkbox", ariaLabel: `Select ${placeOf(walk)}`, dataset: { key: `tick ${row}`, row } });
  box.onclick = ({ shiftKey }) => tick(place, box.checked, shiftKey);
  return element(
    "li",
    {},
    replayButton(walk, `replay ${row}`, picture(walk), footage && geiOf(row)),
    element("label", {}, box, start === null ? "GEI" : `at ${clock(start)}`),
    element("span", { className: "quiet name", title: source }, fileName(source)),
    odd && element("span", { className: "warning" }, "unlike the rest"),
  );
}

/** With Shift, all the walks since the last tick follow this one. */
function tick(place, checked, shift) {
  const from = shift ? (lastTicked ?? place) : place;
  for (const { row } of walks.slice(Math.min(from, place), Math.max(from, place) + 1)) ticked[checked ? "add" : "delete"](row);
  lastTicked = place;
  showTicks();
}

function showTicks() {
  for (const box of byId("walks").querySelectorAll("input")) box.checked = ticked.has(Number(box.dataset.row));
  byId("selection").hidden = !ticked.size;
  setText("selected", counted(ticked.size, "walk"));
}

function timeline({ seconds, own, others }) {
  const placed = (mark, start, end) => {
    Object.assign(mark.style, { left: `${(100 * start) / seconds}%`, width: `${(100 * (end - start)) / seconds}%` });
    return mark;
  };
  const ownMark = (walk) => button([], walk.row, () => replay(walk), { className: "", tabIndex: -1, title: placeOf(walk), ariaLabel: `Replay ${placeOf(walk)}` });
  const marks = [...others.map(([start, end]) => placed(element("i"), start, end)), ...own.map((walk) => placed(ownMark(walk), walk.start, walk.end))];
  const { source } = own[0];
  return element("li", { className: "quiet" }, element("span", { className: "name", title: source }, fileName(source)), element("div", { className: "track" }, ...marks), clock(Math.ceil(seconds)));
}
