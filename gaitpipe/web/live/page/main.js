// Hands each message from the program to the part of the page that shows it.

import { showRecent, showWalkers } from "./answer.js";
import { camera, received } from "./camera.js";
import { byId, setText } from "./dom.js";
import { decodeMask, drawMask, drawPicture } from "./drawing.js";
import { connect, send } from "./link.js";
import { showEnrolment, showGallery } from "./people.js";
import { pictureCame, showSource } from "./source.js";

const NOTICE_MILLISECONDS = 5000;

let playing = false;
let announced = null;
let drawn = Promise.resolve();
let noticeTimer = 0;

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
    playing = state.status.state === "playing";
    if (!playing) showWalkers(null);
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
  notice({ text, failed }) {
    setText("notice", text);
    byId("notice").dataset.tone = failed ? "unknown" : "named";
    clearTimeout(noticeTimer);
    noticeTimer = setTimeout(setText, NOTICE_MILLISECONDS, "notice", "");
  },
  received,
  closed() {
    playing = false;
    showSource(null);
  },
});
