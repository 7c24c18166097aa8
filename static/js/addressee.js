// Whom the message box addresses: one of the open requests, or the team. Once something is typed, only the user changes it.

const composer = document.getElementById("composer");
const { text: box, request_id: picker } = composer?.elements ?? {};
let current = { id: "" };
let offered = [];
let picked = false;

export const addressee = () => current;

/** Call it when the open requests or the text may have changed. */
export function showAddressee() {
  const controls = document.getElementById("run-controls");
  if (!controls) return;
  const open = JSON.parse(controls.dataset.addressees);
  const same = open.find(({ id }) => id === current.id);
  picked &&= Boolean(same) && open.length > 1;
  if (box.value.trim() || picked) current = same ?? { ...current, gone: true };
  else current = open[0];
  offer(current.gone ? [current, ...open] : open);
  box.placeholder = current.prompt || box.dataset.placeholder;
}

function offer(choices) {
  // Drawing the options again would close a list that is open.
  if (JSON.stringify(choices) !== JSON.stringify(offered)) {
    picker.replaceChildren(...choices.map(({ id, label, gone }) => new Option(gone ? `No longer waiting: ${label}` : label, id)));
  }
  offered = choices;
  picker.value = current.id;
  picker.parentElement.hidden = choices.length < 2;
}

/** What is written on the addressed card and not yet sent: an edit of its text, or other words. */
export function writtenOnCard() {
  const form = document.querySelector(`.request[data-request="${current.id}"] form:not([hidden]):has(textarea)`);
  const { value, defaultValue } = form?.querySelector("textarea") ?? {};
  if (value === defaultValue) return {};
  return form.dataset.mode === "edit" ? { edited: value } : { words: value.trim() };
}

picker?.addEventListener("change", () => {
  current = offered[picker.selectedIndex];
  picked = true;
  showAddressee();
});
box?.addEventListener("input", showAddressee);
composer?.addEventListener("sent", () => {
  picked = false;
  showAddressee();
});
// Before a kept draft is put back, so that it is not taken for typing.
showAddressee();
