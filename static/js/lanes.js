// Keeps several transcripts on one page live, each over its conversation's socket.
import { applyPatch, forgetDrafts } from "./patches.js";
import "./requests.js";
import { LiveSocket } from "./socket.js";

const NEAR_THE_END_PX = 48;
const PADDING_PX = 16;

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

function connect(lane) {
  const socket = new LiveSocket();
  socket.query = () => `?embedded=1&after=${lane.dataset.seq}`;
  socket.addEventListener("open", () => {
    lane.dataset.connected = "";
    forgetDrafts(lane);
  });
  socket.addEventListener("frame", ({ detail: frame }) => {
    if (frame.reload) location.reload();
    if (frame.patches) show(lane, frame);
  });
  socket.addEventListener("close", () => delete lane.dataset.connected);
  socket.connect(`/ws/conversations/${lane.dataset.follows}/`);
}

for (const lane of document.querySelectorAll("[data-follows]")) {
  scrollToTheNews(lane);
  connect(lane);
}
