// Hands each message from the program to the part of the page that shows it.

import { showRecent, showWalkers } from "./answer.js";
import { camera, received } from "./camera.js";
import { byId, setText } from "./dom.js";
import { decodeMask, drawMask, drawPicture } from "./drawing.js";
import { showEnrolment } from "./enrolment.js";
import { showGallery } from "./gallery.js";
import { connect, send } from "./link.js";
import { showStopped } from "./notices.js";
import { pictureCame, showSource } from "./source.js";

let playing = false;
let announced = null;
let drawn = Promise.resolve();

async function draw(moment, jpeg) {
  const [picture, mask] = await Promise.all([createImageBitmap(new Blob([jpeg])), decodeMask(moment.mask)]);
  if (playing) {
    drawPicture(picture, moment);
    drawMask(mask);
    showWalkers(moment);
    setText("hint", moment.hint ?? "");
    if (moment.fps) setText("rate", `${Math.round(moment.fps)} fps · ${moment.dropped + camera.skipped} dropped`);
    pictureCame();
  }
  picture.close();
  mask?.close();
}

byId("enlarge").hidden = !document.fullscreenEnabled;
byId("enlarge").onclick = () => (document.fullscreenElement ? document.exitFullscreen() : byId("stage").requestFullscreen());

connect({
  state(state) {
    showStopped(false);
    playing = state.status.state === "playing";
    if (!playing) showWalkers(null);
    byId("network").hidden = !state.network_problem;
    setText("network", state.network_problem ? `Not all that moved gave a good walk, and ${state.network_problem}.` : "");
    for (const show of [showSource, showRecent, showEnrolment, showGallery]) show(state);
  },
  moment(moment) {
    announced = moment;
  },
  picture(jpeg) {
    const moment = announced;
    drawn = drawn
      .then(() => draw(moment, jpeg))
      .catch(reportError)
      .then(() => send({ do: "next" }));
  },
  received,
  closed() {
    playing = false;
    showStopped(true);
    showWalkers(null);
    showSource(null);
  },
});
