// The source's menu, its status, and the curtain that covers the picture when there is none.

import { camera, startCamera, stopCamera } from "./camera.js";
import { byId, element, fill, setText } from "./dom.js";
import { act } from "./link.js";

const BROWSER = "browser";
const STALLED_MILLISECONDS = 2000;
const LOST = { camera: "No camera", stream: "The stream is down", file: "The video cannot be played", browser: "No picture" };

let state = null;
let stalled = false;
let stallTimer = 0;

camera.onchange = render;
byId("source").onchange = ({ target }) => choose(target.value);
byId("offer-browser").onclick = () => choose(BROWSER);
byId("offer-samples").onclick = () => choose(firstSample().key);
byId("relearn").onclick = () => act({ do: "relearn" });

const firstSample = () => state.choices.find(({ key }) => key.startsWith("sample"));

function choose(value) {
  const [source, deviceId = ""] = value.split("|");
  stopCamera();
  camera.deviceId = deviceId;
  act({ do: "choose", source });
}

/** `null` means that the link to the program is lost. */
export function showSource(next) {
  state = next;
  if (state?.supply) startCamera(state.resolution ?? [1280, 720]);
  else stopCamera();
  render();
}

export function pictureCame() {
  const setStalled = (value) => {
    stalled = value;
    render();
  };
  if (stalled) setStalled(false);
  clearTimeout(stallTimer);
  stallTimer = setTimeout(setStalled, STALLED_MILLISECONDS, true);
}

function situation() {
  if (!state) return { label: "Stopped", title: "gaitpipe has stopped" };
  const { source, state: doing, reason, kind } = state.status;
  if (camera.problem) return { label: "No camera", title: "No camera", text: camera.problem, offers: true };
  if (doing === "lost") return { label: "Reconnecting", title: LOST[kind], text: `${reason}. Trying again.`, offers: true };
  if (doing === "connecting") {
    const text = kind !== BROWSER ? source : state.supply ? "Allow this page to use the camera." : "Another tab has the camera.";
    return { label: "Connecting", tone: "measuring", title: "Connecting", text };
  }
  return stalled ? { label: "Waiting for a picture" } : { label: kind === "file" ? "Playing a video" : "Live", tone: "named" };
}

function render() {
  const { label, tone = "unknown", title = "", text = "", offers = false } = situation();
  setText("status", label);
  setText("curtain-title", title);
  setText("curtain-text", text);
  byId("status").dataset.tone = tone;
  byId("curtain").hidden = !title;
  byId("offers").hidden = !offers;
  byId("relearn").disabled = Boolean(title);
  if (title) for (const id of ["hint", "rate"]) setText(id, "");
  if (!state) return;

  const several = camera.devices.length > 1;
  const devices = camera.devices.map(({ deviceId, label }) => ({ key: `${BROWSER}|${deviceId}`, label: `This browser: ${label}` }));
  const choices = state.choices.flatMap((choice) => (choice.key === BROWSER && several ? devices.map((device) => ({ ...choice, ...device })) : choice));
  fill("source", choices, menu);
  byId("source").value = state.chosen === BROWSER && several ? `${BROWSER}|${camera.deviceId}` : state.chosen;
  byId("offer-samples").hidden = !firstSample();
}

function menu(choices) {
  return [...new Set(choices.map(({ group }) => group))].map((group) => {
    const options = choices.filter((choice) => choice.group === group).map(({ key, label }) => new Option(label, key));
    return element("optgroup", { label: group }, ...options);
  });
}
