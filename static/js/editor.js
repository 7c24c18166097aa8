// A `form[data-editor]` is posted by htmx, so that no failure takes the page, and what was typed, away.
import { on } from "./app.js";

export const editor = () => document.querySelector("form[data-editor]");
const contents = () => new URLSearchParams(new FormData(editor())).toString();

const saved = contents();
let leaving = false;
const unsaved = () => editor().hasAttribute("data-unsaved") || contents() !== saved;

export function showSaveState() {
  editor().querySelector("[data-save-state]").hidden = !unsaved();
}
showSaveState();
on("input", "form[data-editor]", showSaveState);

window.addEventListener("beforeunload", (event) => {
  if (!leaving && unsaved()) event.preventDefault();
});
window.addEventListener("pageshow", ({ persisted }) => {
  // Back from the page that saving led to: this one still holds the old revision and unsaved rows.
  if (persisted && leaving) location.reload();
});

document.addEventListener("htmx:beforeOnLoad", ({ target, detail }) => {
  if (target === editor()) leaving = detail.xhr.getResponseHeader("HX-Redirect") !== null;
});

on("htmx:afterSettle", "form[data-editor]", (form) => {
  showSaveState();
  const problem = form.querySelector("[data-problem], [aria-invalid=true], .errorlist:not([data-save-state])");
  if (!problem) return;
  for (let fold = problem.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  problem.focus({ preventScroll: true });
  problem.scrollIntoView({ block: "center" });
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  editor().querySelector("[data-save]").click();
});
