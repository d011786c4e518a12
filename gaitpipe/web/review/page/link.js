// Requests to the program, which holds all that is decided. A page keeps only what it is looking at.

import { byId, setText } from "./dom.js";
import { notify, notifyOfFailure, showStopped } from "./notices.js";

const POLL_MILLISECONDS = 1500;

export const link = { state: null, onstate: () => {}, ongroup: () => {} };

let busy = false;

/** The reply's JSON, or null for an empty one. A refusal is thrown. */
export async function fetchJson(path, options) {
  const response = await fetch(path, options).catch(() => null);
  const stopped = !response || response.status === 403; // a later run on this port has another address
  showStopped(stopped);
  if (stopped) throw new Error("");
  if (!response.ok) throw new Error(await response.text());
  return response.status === 204 ? null : response.json();
}

function accept(state) {
  if (!state || state.version <= link.state?.version) return;
  link.state = state;
  link.onstate();
}

async function refresh() {
  try {
    accept(await fetchJson(`state/${link.state?.version ?? 0}`));
    setText("problem", "");
  } catch (error) {
    setText("problem", error.message);
  }
}

/** Follows what other tabs and programs change. Not while a dialog is open, whose answer is about what it showed. */
export async function poll() {
  if (!link.state || !(busy || document.hidden || document.querySelector("dialog[open]"))) await refresh();
  setTimeout(poll, POLL_MILLISECONDS);
}

/** Sends a command and shows what was done, and with `follow` the group that took the walks. A refusal is thrown. */
export async function request(command, { follow = false } = {}) {
  if (busy) throw new Error("The last change is still being made.");
  byId("everything").ariaBusy = busy = true;
  try {
    const body = JSON.stringify({ ...command, version: link.state.version });
    const { text, group, state } = await fetchJson("command", { method: "POST", body });
    if (follow && group) link.ongroup(group);
    accept(state);
    notify(text, { undo: state.undo && command.do !== "undo" && (() => undo(state.version)) });
  } catch (error) {
    await refresh();
    throw error;
  } finally {
    byId("everything").ariaBusy = busy = false;
  }
}

/** The same, but a refusal is shown. The promise says whether the command was carried out. */
export const act = (command, options) => request(command, options).then(() => true, notifyOfFailure);

/** Undoes the last step, unless there has been another since `version`. */
export const undo = (version = link.state.version) => (version === link.state.version ? act({ do: "undo" }, { follow: true }) : notify(""));
