// The conversation page: applies live frames, and follows the stream unless the reader has scrolled up.
import { showAddressee } from "./addressee.js";
import { on, toast } from "./app.js";
import { composer } from "./composer.js";
import "./countdown.js";
import { applyPatch, forgetDrafts, mergeEarlier } from "./patches.js";
import "./requests.js";
import { request } from "./server.js";
import { socket } from "./socket.js";

const NEAR_THE_END_PX = 48;
const [chat, scroller, toEnd, reconnecting, files] = ["chat", "scroller", "to-end", "reconnecting", "files"].map((id) => document.getElementById(id));
let following = true;
let lastTop = 0;

function follow(wanted = following) {
  following = wanted;
  if (following) scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
  toEnd.hidden = following || atTheEnd();
}

const atTheEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END_PX;

function noticeScrolling() {
  const moved = scroller.scrollTop - lastTop;
  const gap = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
  if (moved < 0 && gap > 2) following = false;
  else if (moved > 0 && atTheEnd()) following = true;
  lastTop = scroller.scrollTop;
  toEnd.hidden = following || atTheEnd();
}

function showRunState() {
  const controls = document.getElementById("run-controls");
  if (!controls) return;
  showAddressee();
  const announcer = document.getElementById("announcer");
  if (announcer.textContent !== controls.dataset.verdict) announcer.textContent = controls.dataset.verdict;
  for (const [kind, states] of Object.entries(JSON.parse(controls.dataset.states))) {
    for (const box of document.querySelectorAll(`#panel .diagram [data-${kind}]`)) {
      box.dataset.state = Object.hasOwn(states, box.dataset[kind]) ? states[box.dataset[kind]] : "";
    }
  }
}

function show({ patches, seq, reload }) {
  if (reload) return location.reload();
  if (!patches) return;
  noticeScrolling();
  // Work that someone has scrolled up to read must not fold away under them.
  if (!following) for (const work of scroller.querySelectorAll(".work[data-unfolded]")) work.toggledByReader = true;
  patches.forEach(applyPatch);
  chat.dataset.seq = seq;
  if (patches.some((patch) => patch.put)) showRunState();
  follow();
}

function goLive() {
  composer.dataset.live = "";
  composer.addEventListener("sent", () => follow(true));
  socket.query = () => `?after=${chat.dataset.seq}`;
  socket.addEventListener("frame", ({ detail }) => show(detail));
  socket.addEventListener("open", () => {
    reconnecting.hidden = true;
    chat.dataset.connected = "";
    forgetDrafts(chat);
  });
  socket.addEventListener("close", () => {
    reconnecting.hidden = false;
    delete chat.dataset.connected;
  });
  socket.addEventListener("refused", async () => {
    const response = await fetch(location.pathname, { method: "HEAD" }).catch(() => null);
    if (response?.redirected || response?.status === 404) location.reload();
  });
  showRunState();
}

function revealEvent(seq) {
  const anchors = [...scroller.querySelectorAll("[id^=e]")].filter((anchor) => Number(anchor.id.slice(1)) <= seq);
  const anchor = document.getElementById(`e${seq}`) ?? anchors.at(-1);
  if (!anchor) return;
  for (let fold = anchor.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  (anchor.closest("article") ?? anchor).dataset.found = "";
  anchor.scrollIntoView({ block: anchor.offsetHeight > scroller.clientHeight / 2 ? "start" : "center" });
  follow(false);
}

on("click", "[data-earlier]", async (button) => {
  button.disabled = true;
  const response = await request(button.dataset.earlier);
  button.disabled = false;
  if (!response) return;
  if (!response.ok) return toast("Earlier messages could not be loaded. Try again.", "error");
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  const transcript = document.getElementById("transcript");
  mergeEarlier(page.getElementById("transcript"), transcript);
  htmx.process(transcript);
  const next = page.querySelector("[data-earlier]");
  if (next) button.dataset.earlier = next.dataset.earlier;
  else button.remove();
  scroller.scrollTop = scroller.scrollHeight - fromEnd;
  follow(false);
});

function describePanel() {
  const button = document.getElementById("toggle-panel");
  if (button) button.ariaExpanded = document.getElementById("panel").checkVisibility();
}

on("click", "#toggle-panel", () => {
  const filesWereOpen = !files.hidden;
  files.hidden = true;
  document.getElementById("toggle-files").ariaExpanded = false;
  if (!filesWereOpen || !document.getElementById("panel").checkVisibility()) chat.toggleAttribute("data-panel-toggled");
  describePanel();
});
on("click", "#toggle-files, [data-file]", async (source, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  (await import("./files.js")).open(source);
});
on("click", "#to-end", () => follow(true));
// Opening a fold is a wish to read it, not to be carried to the end.
on("click", "#transcript summary", (summary) => summary.parentElement.open || follow(false));
scroller.addEventListener("scroll", noticeScrolling, { passive: true });

if (composer) goLive();
const wanted = Number(location.hash.slice(2) || new URLSearchParams(location.search).get("at"));
if (wanted) revealEvent(wanted);
else follow(true);
const resized = new ResizeObserver(() => {
  follow();
  describePanel();
});
for (const element of [scroller, scroller.firstElementChild]) resized.observe(element);
