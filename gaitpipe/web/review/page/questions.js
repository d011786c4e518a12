// The card that asks the most useful question.

import { button, byId, counted, fill, once, percent, setText } from "./dom.js";
import { act, link } from "./link.js";
import { enrolledPicture, picture } from "./pictures.js";

const skipped = new Set();
let question = null;

const idOf = ({ group, other }) => JSON.stringify([group.key, other.key]);

byId("yes").onclick = once(() => act({ do: "move", groups: [question.group.key], into: question.other.key }, { follow: true }));
byId("no").onclick = once(() => act({ do: "deny", group: question.group.key, other: question.other.key }));
byId("skip").onclick = () => {
  skipped.add(idOf(question));
  showQuestion();
};

export function showQuestion() {
  const { questions } = link.state;
  if (questions.every((one) => skipped.has(idOf(one)))) skipped.clear();
  question = questions.find((one) => !skipped.has(idOf(one)));
  if (!question && byId("asking").contains(document.activeElement)) byId("title").focus();
  byId("asking").hidden = !question;
  if (!question) return;
  const { group, other, probability } = question;
  const odds = other.name && probability >= 0.5 ? `probably ${other.name} (${percent(probability)})` : `${percent(probability)} likely`;
  setText("asked", other.name ? `Is this ${other.name}?` : "Is this one person?");
  setText("asked-odds", odds);
  byId("skip").disabled = questions.length < 2;
  showSide("asked-group", group);
  showSide("asked-other", other);
}

function showSide(id, side) {
  const { key, title, count, samples, enrolled } = side;
  const open = (sample) => button(picture(sample), `${id} ${sample.row}`, () => (location.hash = encodeURIComponent(key)), { className: "picture", ariaLabel: `Open ${title}`, tabIndex: sample === samples[0] ? 0 : -1 });
  fill(id, side, () => [...samples.map(open), ...enrolled.map(enrolledPicture)]);
  setText(`${id}-title`, `${title} · ${count ? counted(count, "walk") : "from the gallery"}`);
}
