// This browser's camera as the source. A frame is skipped while earlier ones are still on their way.

import { send } from "./link.js";

const MAX_IN_FLIGHT = 2;
const MAX_SIDE = 1280;
const FAULTS = {
  NotAllowedError: "The browser may not use the camera. Allow it in the address bar, then try again.",
  NotFoundError: "The browser finds no camera.",
  NotReadableError: "Another program is using the camera.",
};

export const camera = { devices: [], deviceId: "", problem: null, skipped: 0, onchange: () => {} };

let running = null;
let inFlight = 0;

export function received() {
  inFlight = Math.max(inFlight - 1, 0);
}

export function stopCamera() {
  running?.abort();
  [running, inFlight, camera.problem] = [null, 0, null];
}

export async function startCamera([width, height]) {
  if (running) return;
  const { signal } = (running = new AbortController());
  try {
    const deviceId = camera.deviceId ? { exact: camera.deviceId } : undefined;
    const stream = await navigator.mediaDevices.getUserMedia({ video: { width, height, frameRate: 30, deviceId } });
    const [track] = stream.getVideoTracks();
    if (signal.aborted) return track.stop();
    signal.onabort = () => track.stop();
    track.onended = () => fail("The camera was unplugged.");
    camera.deviceId = track.getSettings().deviceId;
    camera.devices = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");
    camera.onchange();
    const video = Object.assign(document.createElement("video"), { srcObject: stream, muted: true, playsInline: true });
    await video.play();
    upload(video, signal);
  } catch (error) {
    if (!signal.aborted) fail(FAULTS[error.name] ?? `The camera cannot be started: ${error.message}`);
  }
}

function fail(problem) {
  Object.assign(camera, { problem, deviceId: "" }).onchange();
}

function upload(video, signal) {
  const canvas = document.createElement("canvas");
  const pen = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
  const onFrame = (now, { captureTime }) => {
    if (signal.aborted) return;
    video.requestVideoFrameCallback(onFrame);
    if (inFlight >= MAX_IN_FLIGHT) return void camera.skipped++;
    inFlight++;
    const scale = Math.min(1, MAX_SIDE / Math.max(video.videoWidth, video.videoHeight));
    const [width, height] = [Math.round(video.videoWidth * scale), Math.round(video.videoHeight * scale)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    pen.drawImage(video, 0, 0, width, height);
    // toBlob waits for an idle moment, which a busy page may not have for a second.
    const jpeg = atob(canvas.toDataURL("image/jpeg", 0.85).split(",")[1]);
    const message = new Uint8Array(8 + jpeg.length);
    new DataView(message.buffer).setFloat64(0, (captureTime ?? now) / 1000, true);
    for (let at = 0; at < jpeg.length; at++) message[8 + at] = jpeg.charCodeAt(at);
    send(message);
  };
  video.requestVideoFrameCallback(onFrame);
}
