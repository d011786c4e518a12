// What a page says and asks outside its cards: the notice at the foot, the dialog, and that the program has stopped.

import { byId, fill, once, setText } from "./dom.js";

const NOTICE_MILLISECONDS = 6000;
const MILLISECONDS_A_LETTER = 40;

let noticeTimer = 0;

byId("question-no").onclick = () => byId("question").close();

export function notify(text, { failed = false, undo = null } = {}) {
  setText("notice-text", text);
  byId("notice").dataset.tone = failed ? "unknown" : "named";
  Object.assign(byId("notice-undo"), { hidden: !undo, onclick: undo && once(undo) });
  clearTimeout(noticeTimer);
  if (text) noticeTimer = setTimeout(notify, NOTICE_MILLISECONDS + MILLISECONDS_A_LETTER * text.length, "");
}

export const notifyOfFailure = (error) => notify(error.message, { failed: true });

/**
 * Asks for consent, or with a `label` for a name too, and passes that to `act`. If its promise fails, the dialog stays
 * open with the reason and what was typed. If it succeeds, the dialog closes and `done` is called.
 */
export function ask({ title, text = "", verb, label = "", value = "", suggest = true, danger = false, focusOnYes = false, done }, act) {
  const input = Object.assign(byId("question-input"), { value, ariaLabel: label, placeholder: label, hidden: !label, disabled: !label });
  input.setAttribute("list", suggest ? "names" : "");
  setText("question-title", title);
  setText("question-text", text);
  setText("question-refusal", "");
  setText("question-yes", verb);
  byId("question-yes").classList.toggle("danger", danger);
  let waiting = false;
  byId("question-form").onsubmit = async (event) => {
    event.preventDefault();
    if (waiting) return;
    waiting = true;
    try {
      await act(input.value.trim());
      byId("question").close();
      done?.(input.value.trim());
    } catch (error) {
      setText("question-refusal", error.message);
      input.focus();
    }
    waiting = false;
  };
  byId("question").showModal();
  if (label) input.select();
  if (focusOnYes) byId("question-yes").focus();
}

/** The names that the browser suggests wherever one is typed. */
export const suggestNames = (names) => fill("names", names, () => names.map((name) => new Option(name)));

export function showStopped(stopped) {
  byId("stopped").hidden = !stopped;
  byId("everything").disabled = stopped;
  if (stopped) for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
