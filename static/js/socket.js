// A websocket that stays connected. Its frames are JSON, handed on as "frame" events.

const LONGEST_DELAY_MS = 5000;
const FAILURES_BEFORE_CHECK = 3;
const QUIET_MS = 10_000;
const PATIENCE_MS = 6000;
const MOST_PATIENCE_MS = 60_000;

export class LiveSocket extends EventTarget {
  /** Asked at each attempt, since the place to resume from moves on. */
  query = () => "";
  #path;
  #socket = null;
  #listening;
  #timer;
  #awaited = false;
  #failures = 0;
  #patience = PATIENCE_MS;

  connect(path = this.#path) {
    this.#path = path;
    this.#socket = new WebSocket(new URL(path + this.query(), location).href.replace(/^http/, "ws"));
    this.#listening = new AbortController();
    this.#socket.addEventListener("open", () => this.#opened(), this.#listening);
    this.#socket.addEventListener("message", ({ data }) => this.#heard(JSON.parse(data)), this.#listening);
    this.#socket.addEventListener("close", () => this.#reconnect(), this.#listening);
    this.#awaitAnswer();
  }

  connected() {
    return this.#socket?.readyState === WebSocket.OPEN;
  }

  /** For a frame that the server answers. */
  ask(frame) {
    this.#socket.send(JSON.stringify(frame));
    if (!this.#awaited) this.#awaitAnswer();
  }

  #opened() {
    this.#failures = 0;
    this.#pingWhenQuiet();
    this.#emit("open");
  }

  #heard(frame) {
    this.#pingWhenQuiet();
    if (frame.pong) this.#patience = PATIENCE_MS;
    if (frame.confirm) this.#socket.send(JSON.stringify({ type: "confirm", sent: frame.confirm }));
    this.#emit("frame", frame);
  }

  /** A connection whose traffic is dropped on the way never closes by itself. */
  #pingWhenQuiet() {
    this.#awaited = false;
    this.#after(QUIET_MS, () => this.ask({ type: "ping" }));
  }

  #awaitAnswer() {
    this.#awaited = true;
    this.#after(this.#patience, () => {
      // A large frame on a slow line is silence too, and has to get through in the end.
      this.#patience = Math.min(this.#patience * 2, MOST_PATIENCE_MS);
      this.#reconnect();
    });
  }

  #reconnect() {
    this.#listening.abort();
    this.#socket.close();
    const delay = Math.min(250 * 2 ** this.#failures, LONGEST_DELAY_MS) * (0.5 + Math.random() / 2);
    this.#after(delay, () => this.connect());
    this.#emit("close");
    if (++this.#failures === FAILURES_BEFORE_CHECK) this.#emit("refused");
  }

  #after(delay, act) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(act, delay);
  }

  #emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

/** The page's own. It connects once every script has had the chance to listen. */
export const socket = new LiveSocket();
const path = document.querySelector("[data-socket]")?.dataset.socket;
if (path) document.addEventListener("DOMContentLoaded", () => socket.connect(path));
