// A walk's colour picture, which gives way to its GEI where the video is gone, and its replay.

import { HEADINGS, button, byId, counted, element, setText, thumbnail } from "./dom.js";

const GONE = "The video is gone or has changed, or the walk came from images, so only its GEI can be shown.";

export const geiOf = (row) => thumbnail(`walks/${row}.png`);
export const fileName = (source) => source.split(/[\\/]/).slice(-2).join("/");
export const clock = (seconds) => `${Math.floor(seconds / 60)}:${`${Math.floor(seconds % 60)}`.padStart(2, "0")}`;

export function picture({ row, footage }) {
  if (!footage) return geiOf(row);
  const still = element("div", { className: "gei still" });
  still.append(element("img", { loading: "lazy", alt: "", src: `walks/${row}.jpg`, onerror: () => still.replaceWith(geiOf(row)) }));
  return still;
}

export const enrolledPicture = (id) => thumbnail(`enrolled/${id}.png`);

export const placeOf = ({ source, start }) => (start === null ? fileName(source) : `${fileName(source)} at ${clock(start)}`);

export const replayButton = (walk, key, ...children) =>
  button(children, key, () => replay(walk), { className: "picture", ariaLabel: `Replay ${placeOf(walk)}` });

export function replay(walk) {
  const { row, footage, source, track, cycles, direction } = walk;
  const onerror = () => {
    film.remove();
    setText("replay-note", GONE);
  };
  const film = footage && element("img", { id: "film", alt: "The walk, with a box round the walker", src: `walks/${row}.webp`, onerror });
  byId("replay-images").replaceChildren(...[film, geiOf(row)].filter(Boolean));
  setText("replay-title", placeOf(walk));
  setText("replay-facts", [source, track !== null && `track ${track}`, cycles && counted(cycles, "cycle"), HEADINGS[direction]].filter(Boolean).join(" · "));
  setText("replay-note", footage ? "" : GONE);
  byId("replay").showModal();
}

byId("replay").onclose = () => byId("replay-images").replaceChildren();
