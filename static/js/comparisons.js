// Sample tasks in the form, and the figures of a comparison that is under way.
import { on } from "./app.js";

const LOOK_EVERY_MS = 400;
const LOOKS_BETWEEN_CHECKS = { running: 3, waiting: 10 };

on("click", "[data-task]", (button) => {
  const box = button.form.elements.text;
  box.value = button.dataset.task;
  box.focus();
});

/** The lanes in view say when they change. Other repeats and sealed runs have no socket, so it also asks now and then. */
function keepUpToDate() {
  let changed = false;
  let looks = 0;
  for (const type of ["lane-changed", "inbox-changed"]) document.addEventListener(type, () => (changed = true));
  on("htmx:afterRequest", "[hx-post]", () => (changed = true));
  // The next check makes up for one that could not reach the server.
  document.body.addEventListener("htmx:sendError", (event) => event.target.id === "progress" && event.stopPropagation());
  setInterval(() => {
    if (document.hidden) return;
    const due = ++looks >= LOOKS_BETWEEN_CHECKS[document.getElementById("progress").dataset.status];
    if (!changed && !due) return;
    [changed, looks] = [false, 0];
    document.dispatchEvent(new Event("comparison-changed"));
  }, LOOK_EVERY_MS);
}

if (document.getElementById("progress")) keepUpToDate();
