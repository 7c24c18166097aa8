// Applies the server's patches to a transcript. The server decides what is shown; this only keeps the reader's place.

const OPEN_ENDED = "p, li, ul, ol, blockquote, h1, h2, h3, h4, h5, h6, div, pre, pre > code, table, thead, tbody, tr, td, th";

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

const slotOf = (block) => block.querySelector(":scope > [data-slot]");
const draftsNamed = (id, root = document) => root.querySelectorAll(`[data-draft="${CSS.escape(id)}"]`);

function copyAttributes(from, to) {
  const readersChoice = (name) => name === "open" && to.toggledByReader && !from.hasAttribute("data-unfolded");
  for (const name of to.getAttributeNames()) {
    if (!from.hasAttribute(name) && !readersChoice(name)) to.removeAttribute(name);
  }
  for (const { name, value } of from.attributes) if (!readersChoice(name)) to.setAttribute(name, value);
}

function carryOver(old, fresh) {
  for (const draft of fresh.querySelectorAll("[data-draft]")) {
    draft.append(...(draftsNamed(draft.dataset.draft, old)[0]?.childNodes ?? []));
  }
  for (const fold of fresh.querySelectorAll(":scope > details")) fold.open = old.querySelector(":scope > details")?.open;
}

/** The slot is never detached, so that a form being filled in inside it keeps its focus. */
function redraw(old, fresh) {
  const slot = slotOf(old);
  // Replacing a button between the press and the release would lose the click.
  if (old.innerHTML === fresh.innerHTML) return copyAttributes(fresh, old);
  const focusInside = old.contains(document.activeElement) && !slot?.contains(document.activeElement);
  carryOver(old, fresh);
  copyAttributes(fresh, old);
  for (const node of [...old.childNodes]) if (node !== slot) node.remove();
  const nodes = [...fresh.childNodes];
  const split = slot ? nodes.indexOf(slotOf(fresh)) : nodes.length;
  old.prepend(...nodes.slice(0, split));
  old.append(...nodes.slice(split + 1));
  if (focusInside) (old.querySelector("summary, button:not(.request *)") ?? old.closest("[tabindex]"))?.focus({ preventScroll: true });
}

function put(patch) {
  const fresh = parse(patch.html).firstElementChild;
  const old = document.getElementById(patch.put);
  const parent = document.getElementById(patch.in);
  if (old) redraw(old, fresh);
  else if (parent) (slotOf(parent) ?? parent).append(fresh);
  htmx.process(old ?? fresh);
}

/** Where the next words belong: at the end of the innermost block that is still open. */
function writingPoint(draft) {
  const existing = draft.querySelector(".streamed");
  if (existing) return existing;
  let block = draft.querySelector(".tail") ?? draft.appendChild(parse('<div class="tail"></div>').firstChild);
  while (block.lastElementChild?.matches(OPEN_ENDED)) block = block.lastElementChild;
  return block.appendChild(parse('<span class="streamed"></span>').firstChild);
}

function write(draft, patch) {
  if (patch.restart) draft.replaceChildren();
  if ("tail" in patch) {
    draft.querySelector(".tail")?.remove();
    draft.append(parse(`${patch.settled}<div class="tail">${patch.tail}</div>`));
  }
  if (patch.text || patch.tail) writingPoint(draft).append(patch.text);
}

export function applyPatch(patch) {
  if (patch.draft) draftsNamed(patch.draft).forEach((draft) => write(draft, patch));
  else if (patch.put) put(patch);
  else document.getElementById(patch.remove)?.remove();
}

/** On connecting, the server sends every draft again from its start. */
export function forgetDrafts(root) {
  for (const draft of root.querySelectorAll("[data-draft]")) draft.replaceChildren();
}

/** Adds an earlier page. A block that spans both pages keeps its earlier place and its later state. */
export function mergeEarlier(earlier, later) {
  const firstOfLater = [];
  for (const block of [...earlier.children]) {
    const twin = document.getElementById(block.id);
    if (twin?.hasAttribute("data-empty")) twin.remove();
    else if (twin && slotOf(twin)) mergeEarlier(slotOf(block), slotOf(twin));
    else if (!twin) adoptTwins(block);
    firstOfLater.push(twin?.isConnected ? twin : block);
  }
  later.prepend(...firstOfLater);
}

function adoptTwins(block) {
  for (const inner of block.querySelectorAll("[data-block]")) {
    const twin = document.getElementById(inner.id);
    if (twin) inner.replaceWith(twin);
  }
}

document.addEventListener("click", ({ target }) => {
  const fold = target.closest("summary")?.parentElement;
  if (fold) fold.toggledByReader = true;
});
