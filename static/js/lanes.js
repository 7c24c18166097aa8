// Keeps several transcripts on one page live, each over its conversation's socket.
import { applyPatch } from "./patches.js";
import "./requests.js";

const NEAR_THE_END_PX = 48;
const PADDING_PX = 16;
const LONGEST_DELAY_MS = 10000;

function show(lane, { patches, seq }) {
  const following = lane.scrollHeight - lane.scrollTop - lane.clientHeight < NEAR_THE_END_PX;
  // A new run is put into "transcript", which here is the lane that the frame is for.
  const transcript = lane.querySelector(".transcript");
  transcript.id = "transcript";
  patches.forEach(applyPatch);
  transcript.removeAttribute("id");
  lane.dataset.seq = seq;
  if (following) scrollToTheNews(lane);
  if (patches.some((patch) => patch.put)) document.dispatchEvent(new Event("lane-changed"));
}

/** The start of the last run's result if it has one, or else the end. */
function scrollToTheNews(lane) {
  const done = lane.querySelector('.run:last-child[data-status="completed"]');
  // The folded work heads the result, and a Concurrent team's replies are its result.
  const start = done?.querySelector(".work:not([open], [hidden]), .result:not([hidden])") ?? done?.querySelector(".work");
  lane.scrollTop = start ? start.offsetTop - PADDING_PX : lane.scrollHeight;
}

function connect(lane, failures = 0) {
  const address = new URL(`/ws/conversations/${lane.dataset.follows}/?embedded=1&after=${lane.dataset.seq}`, location);
  const socket = new WebSocket(address.href.replace(/^http/, "ws"));
  socket.onopen = () => {
    failures = 0;
    lane.dataset.connected = "";
    // The server sends every draft again from its start.
    for (const draft of lane.querySelectorAll("[data-draft]")) draft.replaceChildren();
  };
  socket.onmessage = ({ data }) => {
    const frame = JSON.parse(data);
    if (frame.confirm) socket.send(JSON.stringify({ type: "confirm", sent: frame.confirm }));
    if (frame.reload) location.reload();
    if (frame.patches) show(lane, frame);
  };
  socket.onclose = () => {
    delete lane.dataset.connected;
    setTimeout(() => connect(lane, failures + 1), Math.min(500 * 2 ** failures, LONGEST_DELAY_MS));
  };
}

for (const lane of document.querySelectorAll("[data-follows]")) {
  scrollToTheNews(lane);
  connect(lane);
}
