// The answer card and the recent walks. The card shows a walker in view, or else a finished walk.

import { byId, counted, element, fill, pngUrl, setText, thumbnail, toneOf, walkUrl } from "./dom.js";
import { drawSignal } from "./drawing.js";

const HEADINGS = { left: "going left", right: "going right", toward: "coming closer", away: "going away" };

let walkers = [];
let recent = [];
let followedTrack = null;
let pickedId = null;

export function showWalkers(moment) {
  walkers = moment?.walkers.filter((walker) => walker.gei) ?? [];
  if (!walkers.some((walker) => walker.track === followedTrack)) followedTrack = walkers[0]?.track ?? null;
  if (walkers.length) drawSignal(walkers.find((walker) => walker.track === followedTrack), moment.seconds);
  render();
}

export function showRecent(state) {
  if (state.recent[0]?.id !== recent[0]?.id) pickedId = null;
  recent = state.recent;
  byId("ranking").style.setProperty("--rows", Math.min(state.gallery.count, 5));
  render();
}

function render() {
  const picked = recent.find((walk) => walk.id === pickedId);
  const shown = picked ?? walkers.find((walker) => walker.track === followedTrack) ?? recent[0];
  const answer = shown?.answer;
  const nearest = answer?.candidates[0];

  byId("answer").dataset.tone = shown ? toneOf(answer, answer?.person) : "";
  setText("answer-title", !shown?.id ? "Who is walking" : shown === recent[0] ? "The last walk" : "An earlier walk");
  setText("verdict", answer ? (answer.person ?? "unknown") : shown ? "Measuring…" : "Nobody yet");
  setText("facts", answer ? facts(answer) : shown ? "An answer takes two whole steps." : "Walk across the picture, whole in view.");
  setImage("forming", shown && pngUrl(shown.gei));
  setImage("nearest", nearest && walkUrl(answer.nearest));
  setText("nearest-name", nearest ? `Nearest: ${nearest.person}` : "Nearest enrolled");
  setText("threshold", nearest ? `A name needs a distance within the line, ${answer.threshold.toFixed(2)}` : "");
  fill("candidates", nearest ? answer : null, candidateRows);
  fill("walkers", [walkers.length > 1 ? walkers.map((walker) => walker.track) : [], followedTrack], walkerButtons);
  fill("recent", [recent.map(({ id, answer }) => [id, answer.person]), pickedId], recentButtons);
}

function facts({ cycles, stride_seconds, direction, reason }) {
  return [`${counted(cycles, "cycle")} of ${stride_seconds.toFixed(2)} s`, HEADINGS[direction], reason].filter(Boolean).join(" · ");
}

function setImage(id, url) {
  byId(id).hidden = !url;
  if (url && byId(id).getAttribute("src") !== url) byId(id).src = url;
}

function candidateRows(answer) {
  if (!answer) return [];
  const widest = 1.05 * Math.max(answer.threshold, ...answer.candidates.map((candidate) => candidate.distance));
  return answer.candidates.map(({ person, distance }) => {
    const bar = element("span", { className: "bar" });
    bar.style.setProperty("--distance", `${(100 * distance) / widest}%`);
    bar.style.setProperty("--threshold", `${(100 * Math.max(answer.threshold, 0)) / widest}%`);
    const name = element("span", { className: "clipped", title: person }, person);
    return element("li", { className: person === answer.person ? "chosen" : "" }, name, bar, element("span", {}, distance.toFixed(2)));
  });
}

function walkerButtons([tracks]) {
  return tracks.map((track, index) => {
    const onclick = () => {
      [followedTrack, pickedId] = [track, null];
      render();
    };
    const ariaPressed = track === followedTrack;
    return element("button", { className: "small", ariaLabel: `Walker ${index + 1}`, ariaPressed, onclick, dataset: { key: track } }, `${index + 1}`);
  });
}

function recentButtons() {
  return recent.map(({ id, gei, answer }) => {
    const onclick = () => {
      pickedId = pickedId === id ? null : id;
      render();
    };
    const words = element(
      "span",
      {},
      element("span", { className: "who clipped" }, answer.person ?? "unknown"),
      element("span", { className: "quiet" }, counted(answer.cycles, "cycle")),
      element("span", { className: "quiet clipped" }, HEADINGS[answer.direction]),
    );
    const dataset = { key: id, tone: toneOf(true, answer.person) };
    return element("li", {}, element("button", { ariaPressed: id === pickedId, onclick, dataset }, thumbnail(pngUrl(gei)), words));
  });
}
