// Short notes at the foot of the window. Good news fades; a problem stays until it is mended or tried again.

const SECONDS = 5;
const holder = document.getElementById("toasts");

function expire(note) {
  if (!["error", "warning"].includes(note.dataset.level)) setTimeout(() => note.remove(), SECONDS * 1000);
}

export function toast(text, level = "success") {
  const note = document.getElementById("toast-template").content.firstElementChild.cloneNode(true);
  note.dataset.level = level;
  note.firstElementChild.textContent = text;
  for (const shown of [...holder.children]) if (shown.firstElementChild.textContent === text) shown.remove();
  holder.append(note);
  expire(note);
  return note;
}

export const clearToasts = () => holder.replaceChildren();

[...holder.children].forEach(expire);
holder.addEventListener("click", ({ target }) => target.closest("[data-dismiss]")?.closest(".toast").remove());
document.addEventListener("toast", ({ detail }) => toast(detail.text, detail.level));
document.addEventListener("submit", clearToasts, true);
document.addEventListener("htmx:confirm", ({ detail }) => detail.triggeringEvent?.type === "click" && clearToasts());
addEventListener("pageshow", ({ persisted }) => persisted && clearToasts());
