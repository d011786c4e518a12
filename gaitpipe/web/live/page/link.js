// The WebSocket to the program.

const RETRY_MILLISECONDS = 1500;

let socket = null;

/** Calls the handler named by each message's type, `picture` for an image, and `closed` when the link is lost. */
export function connect(handlers) {
  socket = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws")));
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => {
    if (typeof data !== "string") return handlers.picture(data);
    const message = JSON.parse(data);
    handlers[message.type](message);
  };
  socket.onclose = () => {
    handlers.closed();
    setTimeout(connect, RETRY_MILLISECONDS, handlers);
  };
}

export function send(message) {
  if (socket.readyState === WebSocket.OPEN) socket.send(message instanceof Uint8Array ? message : JSON.stringify(message));
}
