// The answer card and the recent walks. The card shows a walker in view, or else a finished walk.

import { HEADINGS, button, byId, counted, element, fill, percent, setText, thumbnail } from "./dom.js";
import { drawSignal } from "./drawing.js";
import { act, pngUrl, request, walkUrl } from "./link.js";
import { ask } from "./notices.js";

const LONG_LETTERS = 13;
const SHIFT_MILLISECONDS = 500; // a click this soon after the recent walks have moved was aimed at another

let walkers = [];
let recent = [];
let followedTrack = null;
let pickedTrack = null;
let pickedId = null;
let anyoneEnrolled = false;
let shifted = 0;

export function showWalkers(moment) {
  walkers = moment?.walkers.filter((walker) => walker.gei) ?? [];
  // Unless the user picked it, a track without an answer gives way to one that has.
  const followed = walkers.find((walker) => walker.track === followedTrack);
  if (!followed || !(followed.answer || followedTrack === pickedTrack)) followedTrack = walkers[0]?.track ?? null;
  if (walkers.length) drawSignal(walkers.find((walker) => walker.track === followedTrack), moment.seconds);
  render();
}

export function showRecent(state) {
  if (state.recent[0]?.id !== recent[0]?.id) [pickedId, shifted] = [null, performance.now()];
  recent = state.recent;
  anyoneEnrolled = state.gallery.count > 0;
  byId("candidates").style.setProperty("--rows", Math.min(state.gallery.count, 5));
  render();
}

function render() {
  const picked = recent.find((walk) => walk.id === pickedId);
  const shown = picked ?? walkers.find((walker) => walker.track === followedTrack) ?? recent[0];
  const answer = shown?.answer;
  const nearest = answer?.candidates[0];

  byId("answer").dataset.tone = answer?.tone ?? (shown ? "measuring" : "");
  setText("answer-title", !shown?.id ? "Who is walking" : shown === recent[0] ? "The last walk" : "An earlier walk");
  setText("verdict", answer?.label ?? (shown ? "Measuring…" : "Nobody yet"));
  byId("verdict").classList.toggle("long", answer?.label.length > LONG_LETTERS);
  setText("facts", answer ? facts(answer) : shown ? "An answer takes two whole steps." : "Walk across the picture, whole in view.");
  setImage("forming", shown && pngUrl(shown.gei));
  setImage("nearest", nearest && walkUrl(answer.nearest));
  setText("nearest-name", nearest ? `Nearest: ${nearest.person}` : "Nearest enrolled");
  fill("candidates", nearest ? answer : null, candidateRows);
  fill("walkers", [walkers.length > 1 ? walkers.map((walker) => walker.track) : [], followedTrack], walkerButtons);
  fill("recent", [recent.map(({ id, answer, enrolled }) => [id, answer.label, enrolled]), pickedId, anyoneEnrolled], () => recent.map(recentWalk));
}

function facts({ cycles, stride_seconds, direction, reason }) {
  return [`${counted(cycles, "cycle")} of ${stride_seconds.toFixed(2)} s`, HEADINGS[direction], reason].filter(Boolean).join(" · ");
}

function setImage(id, url) {
  byId(id).hidden = !url;
  if (url && byId(id).getAttribute("src") !== url) byId(id).src = url;
}

function candidateRows(answer) {
  return (answer?.candidates ?? []).map(({ person, probability, distance }, place) => {
    const bar = element("span", { className: "bar", title: `Distance ${distance.toFixed(2)}` });
    bar.style.setProperty("--share", percent(probability));
    const chosen = person === answer.person || (place === 0 && answer.tone === "likely");
    return element("li", { className: chosen ? "chosen" : "" }, element("span", { className: "name" }, person), bar, element("span", {}, percent(probability)));
  });
}

function walkerButtons([tracks]) {
  return tracks.map((track, index) => {
    const follow = () => {
      [followedTrack, pickedTrack, pickedId] = [track, track, null];
      render();
    };
    return button(`${index + 1}`, track, follow, { ariaLabel: `Walker ${index + 1}`, ariaPressed: track === followedTrack });
  });
}

function recentWalk(walk) {
  const { id, gei, answer, enrolled } = walk;
  const pick = () => {
    pickedId = pickedId === id ? null : id;
    render();
  };
  const words = element(
    "span",
    {},
    element("span", { className: "who name" }, enrolled ?? answer.label),
    element("span", { className: "quiet" }, enrolled ? "saved in the gallery" : counted(answer.cycles, "cycle")),
    element("span", { className: "quiet" }, HEADINGS[answer.direction]),
  );
  const properties = { className: "walk", ariaPressed: id === pickedId, dataset: { tone: enrolled ? "named" : answer.tone } };
  return element("li", {}, button([thumbnail(pngUrl(gei)), words], id, pick, properties), anyoneEnrolled && confirmButton(walk));
}

function confirmButton({ id, answer, enrolled }) {
  const [key, className] = [`confirm ${id}`, "small name"];
  if (enrolled) return button("Undo", key, () => act({ do: "retract", walk: id }), { ariaLabel: `Undo saving this walk as ${enrolled}` });
  if (answer.tone !== "unknown") {
    const name = answer.person ?? answer.candidates[0].person;
    const confirm = ({ detail }) => (detail && performance.now() - shifted < SHIFT_MILLISECONDS) || act({ do: "confirm", walk: id, name });
    return button(`Yes, that was ${name}`, key, confirm, { className });
  }
  const question = { title: "Whose walk was that?", text: "It is added to someone who is enrolled.", verb: "Save", label: "Enrolled name" };
  return button("That was…", key, () => ask(question, (name) => request({ do: "confirm", walk: id, name })));
}
