// Request cards. Each shows one form at a time: the plain choices, or the one for editing, revising or denying.
import { on } from "./app.js";

// Longer than a double-click, and than it takes to notice that the page has changed.
const SETTLING_MS = 700;

on("click", "[data-show-mode]", (button) => {
  const left = button.form.dataset.mode;
  for (const form of button.closest(".request").querySelectorAll("[data-mode]")) {
    form.hidden = form.dataset.mode !== button.dataset.showMode;
    // Never Approve, which a second Enter would press.
    const wanted = ["textarea", `[data-show-mode="${left}"]`, "[data-show-mode]"];
    if (!form.hidden) wanted.map((selector) => form.querySelector(selector)).find(Boolean).focus();
  }
});
// Joined as text, since parsing would round a long number and fail on a value that is half typed.
on("input", '.request [name="argument"]', ({ form }) => {
  const json = form.closest(".request").querySelector('[name="arguments"]');
  const asked = JSON.parse(json.defaultValue);
  const members = [...form.querySelectorAll("textarea")].map(({ value, defaultValue, dataset: { name } }) => {
    const text = value === defaultValue ? asked[name] : value;
    return `  ${JSON.stringify(name)}: ${typeof asked[name] === "string" ? JSON.stringify(text) : value}`;
  });
  json.value = `{\n${members.join(",\n")}\n}`;
});
on("keydown", ".request [data-mode]", (form, event) => {
  if (event.key === "Escape") form.querySelector('[data-show-mode=""]')?.click();
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || !form.dataset.mode) return;
  event.preventDefault();
  form.querySelector(".btn-primary").click();
});

const timers = new WeakMap();
let cards = [];
let pointer = "";
let firstClicked = null;

/** A card that has only just come to its place takes no click, since that was aimed at what stood there before. */
function settle(card) {
  card.toggleAttribute("data-settling", true);
  clearTimeout(timers.get(card));
  timers.set(card, setTimeout(() => card.removeAttribute("data-settling"), SETTLING_MS));
}

function settleWhenCardsChange() {
  const now = [...document.getElementsByClassName("request")];
  if (now.length !== cards.length || now.some((card, index) => card !== cards[index])) now.forEach(settle);
  cards = now;
}

settleWhenCardsChange();
new MutationObserver(settleWhenCardsChange).observe(document.body, { childList: true, subtree: true });

const placeOf = (event) => `${event.clientX},${event.clientY}`;
document.addEventListener("pointermove", (event) => (pointer = placeOf(event)));
on("pointerover", ".request", (card, event) => {
  const slidUnderThePointer = placeOf(event) === pointer && !card.contains(event.relatedTarget);
  if (slidUnderThePointer && event.pointerType === "mouse") settle(card);
});
// Impatient clicking must not outlast the wait.
on("pointerdown", ".request[data-settling]", settle);

/** The second half of a double-click belongs to the button that took the first, such as Edit, Stop or a vote. */
function keepDoubleClickTogether(event) {
  const button = event.target.closest(".request button, button[hx-post]");
  if (event.detail === 1) firstClicked = button;
  if (event.detail < 2 || !button || button === firstClicked) return;
  event.preventDefault();
  event.stopPropagation();
}
document.addEventListener("click", keepDoubleClickTogether, { capture: true });
