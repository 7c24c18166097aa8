// A request card shows one form at a time: the plain choices, or the one for editing, revising or denying.
import { on } from "./app.js";

on("click", "[data-show-mode]", (button) => {
  for (const form of button.closest(".request").querySelectorAll("[data-mode]")) {
    form.hidden = form.dataset.mode !== button.dataset.showMode;
    if (!form.hidden) form.querySelector("textarea, button").focus();
  }
});
on("keydown", ".request [data-mode]", (form, event) => {
  if (event.key === "Escape") form.querySelector('[data-show-mode=""]')?.click();
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || !form.dataset.mode) return;
  event.preventDefault();
  form.querySelector(".btn-primary").click();
});
