// The parts of a reply that the browser finishes. Each is a custom element, so it works however it reaches the page.
import { on } from "./app.js";

let typeset;

customElements.define("reply-formula", class extends HTMLElement {
  async connectedCallback() {
    // Once the library is here nothing is awaited, so a formula in a growing block never flickers.
    if (!typeset) ({ typeset } = await import("./formulas.js"));
    if (this.source) return;
    this.source = this.textContent;
    typeset(this);
  }
});

customElements.define("reply-diagram", class extends HTMLElement {
  async connectedCallback() {
    if (this.dataset.state) return;
    this.dataset.state = "drawing";
    (await import("./reply_diagrams.js")).draw(this);
  }
});

let repliesWithNotes = 0;

customElements.define("reply-note-link", class extends HTMLElement {
  connectedCallback() {
    const reply = this.closest(".prose");
    if (!reply || this.firstElementChild) return;
    const prefix = (reply.notePrefix ??= `reply${++repliesWithNotes}-`);
    const link = Object.assign(document.createElement("a"), { href: `#${prefix}${this.dataset.to}` });
    // A note that is cited twice leads back to its first mark.
    if (!document.getElementById(prefix + this.dataset.from)) link.id = prefix + this.dataset.from;
    link.append(...this.childNodes);
    this.append(link);
  }
});

on("click", "reply-note-link a", (link, event) => {
  // A new entry in the history would make Back reload the page.
  event.preventDefault();
  const target = document.getElementById(link.getAttribute("href").slice(1));
  target?.scrollIntoView({ block: "center" });
  target?.focus({ preventScroll: true });
});

// A file may be named like a picture and hold something else.
function replaceBroken(picture) {
  picture.replaceWith(Object.assign(document.createElement("span"), { className: "missing", textContent: `${picture.alt} (this picture cannot be shown)` }));
}
const PICTURES = ":is(.prose, .picture) img";
document.addEventListener("error", ({ target }) => target.matches?.(PICTURES) && replaceBroken(target), true);
for (const picture of document.querySelectorAll(PICTURES)) if (picture.complete && picture.currentSrc) picture.decode().catch(() => replaceBroken(picture));

on("click", "[data-print]", async (button) => {
  const answer = button.closest("article");
  const pictures = [...answer.querySelectorAll("img")];
  for (const picture of pictures) picture.loading = "eager";
  await Promise.allSettled([document.fonts.ready, ...pictures.map((picture) => picture.decode())]);
  answer.dataset.printing = "";
  // Phones send "afterprint" before they have drawn the pages. The mark changes nothing on screen, so it can stay longer.
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => delete answer.dataset.printing, { once: true });
  print();
});
