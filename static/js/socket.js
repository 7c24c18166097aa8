// The page's one websocket. htmx keeps it connected; its frames are JSON, handed on as "frame" events.

const LONGEST_DELAY_MS = 5000;
const RETRIED_BY_HTMX = [1006, 1011, 1012, 1013];
const FAILURES_BEFORE_CHECK = 3;

const holder = document.getElementById("socket");
let open = null;
let failures = 0;

export const socket = Object.assign(new EventTarget(), {
  query: () => "",
  connected: () => open !== null,
  send(frame) {
    open?.send(JSON.stringify(frame));
  },
});

const emit = (type, detail) => socket.dispatchEvent(new CustomEvent(type, { detail }));

htmx.config.wsReconnectDelay = (attempt) => Math.min(250 * 2 ** attempt, LONGEST_DELAY_MS) * (0.5 + Math.random() / 2);
htmx.createWebSocket = (url) => new WebSocket(url + socket.query());

holder?.addEventListener("htmx:wsOpen", ({ detail }) => {
  open = detail.socketWrapper;
  failures = 0;
  emit("open");
});

holder?.addEventListener("htmx:wsClose", ({ detail }) => {
  open = null;
  emit("close");
  if (++failures === FAILURES_BEFORE_CHECK) emit("refused");
  if (!RETRIED_BY_HTMX.includes(detail.event.code)) setTimeout(detail.socketWrapper.reconnect, 1000);
});

holder?.addEventListener("htmx:wsBeforeMessage", (event) => {
  event.preventDefault();
  const frame = JSON.parse(event.detail.message);
  if (frame.confirm) socket.send({ type: "confirm", sent: frame.confirm });
  emit("frame", frame);
});
