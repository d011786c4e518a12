// The three canvases: the picture with its outlines and names, the mask, and the gait signal.

import { byId } from "./dom.js";

const SIGNAL_SECONDS = 5;
const FONT = getComputedStyle(document.body).fontFamily;
const style = getComputedStyle(document.documentElement);
const colours = Object.fromEntries(
  ["named", "likely", "unknown", "measuring", "quiet", "page"].map((name) => [name, style.getPropertyValue(`--${name}`)]),
);
const labelPlaces = new Map();

/** A cleared context that counts in CSS pixels, with the canvas's width and height. */
function cleared(id) {
  const canvas = byId(id);
  const { clientWidth: width, clientHeight: height } = canvas;
  const density = Math.min(devicePixelRatio, 2);
  const [across, down] = [Math.round(width * density), Math.round(height * density)];
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(density, density);
  pen.lineJoin = "round";
  return [pen, width, height];
}

export function drawPicture(bitmap, moment) {
  const [pen, fullWidth, fullHeight] = cleared("picture");
  const scale = Math.min(fullWidth / moment.size[0], fullHeight / moment.size[1]);
  const [width, height] = moment.size.map((side) => side * scale);
  pen.translate((fullWidth - width) / 2, (fullHeight - height) / 2);
  pen.drawImage(bitmap, 0, 0, width, height);
  for (const body of moment.bodies) drawOutline(pen, body, scale);
  for (const body of moment.bodies) if (body.label || body.usable) drawLabel(pen, body, scale, width);
  for (const track of labelPlaces.keys()) {
    if (!moment.bodies.some((body) => body.track === track)) labelPlaces.delete(track);
  }
}

function drawOutline(pen, body, scale) {
  const path = new Path2D();
  for (const points of body.outlines) {
    for (let at = 0; at < points.length; at += 2) {
      path[at ? "lineTo" : "moveTo"]((points[at] + 0.5) * scale, (points[at + 1] + 0.5) * scale);
    }
    path.closePath();
  }
  const colour = body.label || body.usable ? colours[body.tone] : colours.quiet;
  Object.assign(pen, { fillStyle: colour, strokeStyle: colour, lineWidth: Math.max(1.5, 1.6 * scale), globalAlpha: 0.2 });
  pen.fill(path, "evenodd");
  pen.globalAlpha = 1;
  pen.setLineDash(body.usable ? [] : [5, 4]);
  pen.stroke(path);
}

function drawLabel(pen, body, scale, pictureWidth) {
  // The box pulses with each step, and a label that followed it exactly would be hard to read.
  const [left, top, right] = body.box;
  const [lastX, lastY] = labelPlaces.get(body.track) ?? [(left + right) / 2, top];
  const place = [lastX + ((left + right) / 2 - lastX) * 0.5, lastY + (top - lastY) * 0.2];
  labelPlaces.set(body.track, place);

  const letters = [...(body.label ?? "• • •")];
  const text = letters.length > 40 ? `${letters.slice(0, 32).join("")}…${letters.slice(-6).join("")}` : letters.join("");
  const guess = body.tone === "likely"; // drawn hollow and in italics, so that nobody takes it for a name
  const size = Math.max(13, pictureWidth / 42);
  Object.assign(pen, { font: `${guess ? "italic" : 700} ${size}px ${FONT}`, textAlign: "center", textBaseline: "middle" });
  const [width, height] = [pen.measureText(text).width + 1.2 * size, 1.6 * size];
  const x = Math.min(Math.max(place[0] * scale, width / 2), pictureWidth - width / 2);
  const y = Math.max(place[1] * scale - height, height / 2 + 4);
  const [ground, ink] = guess ? [colours.page, colours.likely] : [colours[body.tone], colours.page];
  Object.assign(pen, { fillStyle: ground, strokeStyle: ink, lineWidth: 1.5 });
  pen.setLineDash([4, 3]);
  pen.beginPath();
  pen.roundRect(x - width / 2, y - height / 2, width, height, height / 2);
  pen.fill();
  if (guess) pen.stroke();
  pen.fillStyle = ink;
  pen.fillText(text, x, y + 0.04 * size);
}

export async function decodeMask(base64) {
  return base64 && createImageBitmap(new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]));
}

export function drawMask(bitmap) {
  const [pen, width, height] = cleared("mask");
  if (!bitmap) return;
  const scale = Math.min(width / bitmap.width, height / bitmap.height);
  const [across, down] = [bitmap.width * scale, bitmap.height * scale];
  pen.imageSmoothingQuality = "medium";
  pen.drawImage(bitmap, (width - across) / 2, (height - down) / 2, across, down);
}

export function drawSignal({ signal, cycles, answer }, now) {
  const [pen, width, height] = cleared("signal");
  if (signal.length < 2) return;
  const values = signal.map(([, value]) => value);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const x = (seconds) => (width - 12) * (1 + (seconds - now) / SIGNAL_SECONDS);
  const y = (value) => height / 2 - ((value - (low + high) / 2) / Math.max(high - low, 0.03)) * (height - 34) + 7;
  const colour = colours[answer?.tone ?? "measuring"];

  Object.assign(pen, { fillStyle: colour, strokeStyle: colour, lineWidth: 2, font: `11px ${FONT}`, textAlign: "center" });
  for (const [start, end] of cycles) {
    pen.globalAlpha = 0.12;
    pen.fillRect(x(start) + 1, 0, x(end) - x(start) - 2, height);
    pen.globalAlpha = 1;
    if (x(end) - x(start) > 36) pen.fillText(`${(end - start).toFixed(2)} s`, x((start + end) / 2), 14);
  }
  pen.beginPath();
  signal.forEach(([seconds, value], at) => {
    pen[at && seconds - signal[at - 1][0] < 0.3 ? "lineTo" : "moveTo"](x(seconds), y(value));
  });
  pen.stroke();
  pen.beginPath();
  pen.arc(x(signal.at(-1)[0]), y(values.at(-1)), 4, 0, 2 * Math.PI);
  pen.fill();
}
