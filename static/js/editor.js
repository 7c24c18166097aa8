// A `form[data-editor]` is saved without leaving the page, so that neither a failure nor a slow answer loses what was typed.
// It gets the event "rows-created" with the ids of its new rows, and "redrawn" when the server's answer is on the page.
import { on } from "./app.js";
import { redraw } from "./redraw.js";
import { explain, request } from "./server.js";
import { clearToasts, toast } from "./toasts.js";

const NOT_TYPED = ["csrfmiddlewaretoken", "submission_key", "seen"];
export const editor = () => document.querySelector("form[data-editor]");
const lists = () => [...editor().querySelectorAll("[data-rows]")];

/** Each field's values under its name, and each list's rows under its id. */
function contents() {
  const typed = [...new FormData(editor())].filter(([name]) => !NOT_TYPED.includes(name));
  const rows = lists().flatMap((list) => [...list.children].map((row) => [`#${list.id}`, row.id]));
  const found = new Map();
  for (const [name, value] of [...typed, ...rows]) found.set(name, `${found.get(name) ?? ""}\0${value.name ?? value}`);
  return found;
}

function changedSince(...earlier) {
  const now = contents();
  return new Set(earlier.flatMap((then) => [...now.keys(), ...then.keys()].filter((name) => now.get(name) !== then.get(name))));
}

let saved;
let leaving = false;
const unsaved = () => editor().hasAttribute("data-unsaved") || changedSince(saved).size > 0;
const showSaveState = () => (editor().querySelector("[data-save-state]").hidden = !unsaved());

/** From now on, only what differs from the form as it stands counts as a change. */
export function startAfresh() {
  saved = contents();
  showSaveState();
}

function showProblem() {
  const problem = editor().querySelector("[data-problem], [aria-invalid=true], .errorlist:not([hidden])");
  if (!problem) return;
  for (let fold = problem.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  if (problem.tabIndex < 0) problem.tabIndex = -1;
  problem.focus({ preventScroll: true });
  problem.scrollIntoView({ block: problem.offsetHeight > innerHeight / 2 ? "start" : "center" });
}

/** What was sent and is still unanswered. The server acts on the first of these that reaches it, and repeats that answer. */
let attempts = [];
let next = null;

function show(html, { refused = false, keys = {} }) {
  const changed = changedSince(...attempts.map(({ sent }) => sent));
  const stays = (field) => changed.has(field.name) || (refused && field.matches("[data-secret], [type=file]"));
  const kept = [...editor().elements].filter(stays);
  const focused = document.activeElement;
  const { top } = focused.getBoundingClientRect();
  editor().dispatchEvent(new CustomEvent("rows-created", { bubbles: true, detail: keys }));
  redraw(html, kept, lists().filter(({ id }) => changed.has(`#${id}`)));
  editor().toggleAttribute("data-unsaved", refused || changed.size > 0);
  editor().dispatchEvent(new Event("redrawn", { bubbles: true }));
  attempts = [];
  startAfresh();
  if (editor().contains(focused)) scrollBy({ top: focused.getBoundingClientRect().top - top, behavior: "instant" });
  // Someone who is still typing keeps the focus.
  if (refused && !changed.size) showProblem();
}

function showGone(form) {
  const notice = form.querySelector("[data-gone]").content.cloneNode(true);
  if (form.dataset.new) form.action = form.dataset.new;
  else notice.querySelector("[data-if-new]").remove();
  form.querySelector("[data-conflict]").replaceChildren(notice);
  form.toggleAttribute("data-unsaved", true);
  [attempts, next] = [[], null];
  showSaveState();
  showProblem();
}

function leave(url) {
  leaving = editor().inert = true;
  location.assign(url);
}

async function showSaved({ page, onward, keys }, wish) {
  const [first] = attempts;
  const repeated = attempts.length > 1 && (changedSince(first.sent).size > 0 || first.button !== wish.button);
  const typedOn = changedSince(...attempts.map(({ sent }) => sent)).size > 0;
  if (!page || (onward && !wish.stay && !typedOn && !repeated)) return leave(onward);
  const response = await request(page);
  if (response?.status === 404) return leave(page);
  const html = response && (await response.text());
  if (!response?.ok) return response && complain(response, html);
  show(html, { keys });
  history.replaceState(null, "", page);
  // The answer may have been to an earlier attempt.
  if (repeated) next ??= wish;
}

const complain = ({ status, headers }, text) => toast(explain(status, headers.get("Content-Type"), text), "error");

async function send(form, wish) {
  const body = new FormData(form);
  if (wish.button) body.set(...JSON.parse(wish.button));
  attempts.push({ sent: contents(), button: wish.button });
  const headers = { Accept: "application/json", "Idempotency-Key": body.get("submission_key") };
  const response = await request(form.action, { method: "POST", body, headers });
  if (response?.ok && !response.headers.has("Idempotent-Replayed")) attempts = attempts.slice(-1);
  if (response?.ok) await showSaved(await response.json(), wish);
  else if (response?.status === 422) show(await response.text(), { refused: true });
  else if (response?.status === 404) showGone(form);
  else if (response) complain(response, await response.text());
}

let busy = false;

/** One save at a time. Another that is asked for meanwhile follows, if there is anything more to save. */
async function save(submitter, stay) {
  const wish = { stay, button: submitter?.name ? JSON.stringify([submitter.name, submitter.value]) : "" };
  if (busy || leaving) {
    const last = attempts.at(-1);
    if (changedSince(last.sent).size || last.button !== wish.button) next = wish;
    return;
  }
  busy = true;
  for (next = wish; next && !leaving; ) {
    const now = next;
    next = null;
    editor().classList.add("htmx-request");
    await send(editor(), now).catch(() => toast("The answer was cut off. Save again.", "error"));
    editor().classList.remove("htmx-request");
  }
  busy = false;
}

startAfresh();
on("input", "form[data-editor]", () => {
  clearToasts();
  showSaveState();
});
on("submit", "form[data-editor]", (form, event) => {
  event.preventDefault();
  save(event.submitter, false);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  clearToasts();
  save(editor().querySelector("[data-save]"), true);
});
addEventListener("beforeunload", (event) => {
  if (!leaving && unsaved()) event.preventDefault();
});
addEventListener("pageshow", ({ persisted }) => {
  // Back from the page that saving led to: this one still shows the form as it was before.
  if (persisted && leaving) location.reload();
});
