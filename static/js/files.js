// The Files panel, loaded when it is first opened. The server draws each pane; this keeps the reader's place and text.
import { confirmed, on, toast } from "./app.js";
import { explain, request } from "./server.js";
import { socket } from "./socket.js";

const panel = document.getElementById("files");
const toggle = document.getElementById("toggle-files");
const styles = Object.assign(document.createElement("link"), { rel: "stylesheet", href: import.meta.resolve("../css/files.css") });
const styled = new Promise((resolve) => (styles.onload = styles.onerror = resolve));
document.head.append(styles);

let opener = toggle;
let shownHtml = "";
let latest = 0;
let outdated = false;

const editor = () => panel.querySelector("textarea");
const hasUnsaved = () => editor() && (editor().value !== editor().defaultValue || "unsaved" in editor().form.dataset);
const mayLeave = async () => !hasUnsaved() || confirmed("Discard your changes to this file?", "Discard");

/** Null if there is nothing to show, or if something else was asked for meanwhile. */
async function ask(url, options) {
  const ticket = ++latest;
  const response = await request(url, options);
  const text = await response?.text().catch(() => null);
  if (ticket !== latest || !text) return null;
  if (response.ok || response.status === 422) return text;
  if (!options?.quiet) toast(explain(response.status, response.headers.get("Content-Type"), text), "error");
  return null;
}

function draw(html) {
  const focused = panel.contains(document.activeElement) ? document.activeElement.id : null;
  panel.innerHTML = shownHtml = html;
  panel.querySelector("#files-widen").ariaPressed = "wide" in panel.dataset;
  panel.querySelector(".tabs [aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  return focused;
}

function focus(id) {
  (editor() ?? document.getElementById(id) ?? document.getElementById("files-heading"))?.focus({ preventScroll: true });
}

async function go(url, options) {
  panel.ariaBusy = true;
  const [mine, html] = [latest + 1, await ask(url, options)];
  if (mine !== latest) return;
  panel.ariaBusy = null;
  if (html) focus(draw(html));
  else if (!shownHtml) close();
  if (outdated) refresh();
}

/** An editor has no address to refresh from, so it is never drawn over. */
async function refresh() {
  const url = panel.firstElementChild?.dataset.refresh;
  outdated = Boolean(panel.ariaBusy);
  if (panel.hidden || outdated || !url) return;
  const html = await ask(url, { quiet: true });
  if (!html || html === shownHtml) return;
  const { scrollTop, scrollLeft } = panel.querySelector(".file-body");
  const focused = draw(html);
  panel.querySelector(".file-body").scrollTo(scrollLeft, scrollTop);
  if (focused !== null) focus(focused);
}

function close() {
  panel.hidden = true;
  toggle.ariaExpanded = false;
  (opener.checkVisibility() ? opener : toggle).focus({ preventScroll: true });
}

/** `source` is the header's button, or a chip or picture with `data-file`. */
export async function open(source) {
  const { file } = source.dataset;
  if (!file && !panel.hidden) return close();
  await styled;
  if (!panel.contains(source)) opener = source;
  panel.hidden = false;
  toggle.ariaExpanded = true;
  if (!file && hasUnsaved()) focus();
  else if (await mayLeave()) go(panel.dataset.url + (file ? `${file}/` : ""));
}

// The second half of a double click would land on whatever the first has put under the pointer.
panel.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("a, button")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

on("click", "#files [data-pane]", async (link, event) => {
  event.preventDefault();
  if (await mayLeave()) go(link.href);
});
on("submit", "#files form", async (form, event) => {
  event.preventDefault();
  if (panel.ariaBusy) return;
  const box = editor();
  // Whatever was typed while the answer is on its way would be lost to it.
  if (box) box.readOnly = true;
  await go(form.action, { method: "POST", body: new FormData(form) });
  if (box) box.readOnly = false;
});
on("keydown", "#files", (_, event) => {
  if (event.key === "Escape") close();
  if (!editor() || !(event.ctrlKey || event.metaKey) || !["Enter", "s"].includes(event.key)) return;
  event.preventDefault();
  panel.querySelector("[data-save]")?.click();
});
on("click", "#files-close", close);
on("click", "#files-widen", (button) => (button.ariaPressed = panel.toggleAttribute("data-wide")));

socket.addEventListener("frame", ({ detail }) => detail.patches?.some(({ html }) => html?.includes(" data-file=")) && refresh());
socket.addEventListener("open", refresh);
// No event tells of an edit in another tab.
addEventListener("focus", refresh);
addEventListener("beforeunload", (event) => hasUnsaved() && event.preventDefault());
