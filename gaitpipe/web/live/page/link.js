// The WebSocket to the program.

import { notify, notifyOfFailure } from "./notices.js";

const RETRY_MILLISECONDS = 1500;

const awaited = []; // the program replies to commands in order
let socket = null;

export const pngUrl = (base64) => `data:image/png;base64,${base64}`;
export const walkUrl = (id) => `walks/${id}.png`;

/** Calls the handler named by each message's type, `picture` for an image, and `closed` when the link is lost. */
export function connect(handlers) {
  socket = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws")));
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => {
    if (typeof data !== "string") return handlers.picture(data);
    const message = JSON.parse(data);
    (message.type === "reply" ? awaited.shift() : handlers[message.type])(message);
  };
  socket.onclose = () => {
    for (const settle of awaited.splice(0)) settle({ failed: true, text: "gaitpipe stopped before it answered" });
    handlers.closed();
    setTimeout(connect, RETRY_MILLISECONDS, handlers);
  };
}

/** Sends what gets no reply, and says whether it could. */
export function send(message) {
  if (socket.readyState !== WebSocket.OPEN) return false;
  socket.send(message instanceof Uint8Array ? message : JSON.stringify(message));
  return true;
}

/** Sends a command and shows what was done. The promise fails if the command is refused. */
export async function request(command) {
  if (!send(command)) throw new Error("gaitpipe is not connected");
  const { failed, text } = await new Promise((settle) => awaited.push(settle));
  if (failed) throw new Error(text);
  if (text) notify(text);
}

/** The same, but a refusal is shown. */
export const act = (command) => request(command).catch(notifyOfFailure);
