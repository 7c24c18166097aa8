// A request card shows one form at a time: the plain choices, or the one for editing, revising or denying.
import { on } from "./app.js";

on("click", "[data-show-mode]", (button) => {
  for (const form of button.closest(".request").querySelectorAll("[data-mode]")) {
    form.hidden = form.dataset.mode !== button.dataset.showMode;
    if (!form.hidden) form.querySelector("textarea, button").focus();
  }
});
