// Sends dropped or chosen documents in batches. A batch may be sent twice, since the server passes over what it has.
import { on } from "./app.js";
import { explain, request } from "./server.js";

const BATCH = { files: 50, bytes: 10 * 2 ** 20 };
const MOST_REASONS_SHOWN = 500;
const part = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const files = (count) => `${number(count)} file${count === 1 ? "" : "s"}`;
/** The server would pass over these too, but a .git folder or a .env file should not even travel. */
const isHidden = (path) => /(^|\/)(\.|~\$|__MACOSX\/)/.test(path);

let limits, afterBatch, tally;
const queue = [];
const unsent = [];
let busy = false;

function* batches(items) {
  let [batch, bytes] = [[], 0];
  for (const item of items) {
    if (batch.length && (batch.length === BATCH.files || bytes + item.file.size > BATCH.bytes)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(item);
    bytes += item.file.size;
  }
  if (batch.length) yield batch;
}

function leaveOut(count, reasons) {
  tally.leftOut += count;
  for (const reason of reasons) tally.reasons.add(reason);
}

function fits({ path, file }) {
  const most = /\.zip$/i.test(path) ? limits.zip : limits.file;
  if (file.size > most) leaveOut(1, [`“${path}” is over the limit of ${most / 2 ** 20} MB. Split it into parts.`]);
  return file.size <= most;
}

async function send(batch) {
  const body = new FormData();
  for (const { path, file } of batch) {
    body.append("files", file);
    body.append("paths", path);
  }
  const response = await request(part("upload").dataset.url, { method: "POST", body, quiet: true });
  const text = await response?.text().catch(() => null);
  if (!text || !(response.ok || response.status === 422)) {
    unsent.push(...batch);
    tally.cause = text ? explain(response.status, response.headers.get("Content-Type"), text) : "The server gave no answer, or a file has changed since you chose it.";
    return;
  }
  const answer = JSON.parse(text);
  if (!response.ok) return leaveOut(batch.length, answer.problems);
  for (const name of ["added", "replaced", "unchanged"]) tally[name] += answer[name];
  for (const skipped of answer.skipped) {
    if (skipped.is_fault) leaveOut(1, [`“${skipped.name}” was skipped. ${skipped.reason}`]);
    else tally.hidden += 1;
  }
}

function show() {
  const [, count, bar] = part("sending").children;
  part("sending").hidden = !busy;
  count.textContent = `${number(tally.done)} of ${files(tally.total)}`;
  bar.max = tally.total;
  // Until the first answer, as for one large ZIP, the bar only shows that something is going on.
  if (tally.done) bar.value = tally.done;
  else bar.removeAttribute("value");

  const counts = { added: tally.added, replaced: tally.replaced, unchanged: tally.unchanged, "left out": tally.leftOut, "hidden and passed over": tally.hidden };
  const said = Object.entries(counts).flatMap(([what, count]) => (count ? `${number(count)} ${what}` : []));
  part("outcome").hidden = busy || (!said.length && unsent.length > 0);
  part("outcome").textContent = said.length ? `Files: ${said.join(", ")}.` : "There were no files in that.";
  part("outcome").className = `alert alert-${tally.leftOut || unsent.length || !said.length ? "warning" : "success"}`;
  part("unsent").hidden = busy || !unsent.length;
  part("unsent").querySelector("p").textContent = `${files(unsent.length)} may not have arrived. ${tally.cause}`;

  const reasons = [...tally.reasons].slice(0, MOST_REASONS_SHOWN);
  if (tally.reasons.size > reasons.length) reasons.push(`And ${number(tally.reasons.size - reasons.length)} more.`);
  part("skipped").hidden = !reasons.length;
  part("skipped").lastElementChild.replaceChildren(...reasons.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
}

/** What is dropped while others are on their way joins them. */
async function enqueue(items) {
  queue.push(...batches(items));
  tally.total += items.length;
  if (busy) return;
  for (busy = true; queue.length; ) {
    show();
    const batch = queue.shift();
    await send(batch);
    tally.done += batch.length;
    afterBatch();
  }
  busy = false;
  show();
}

function upload(items) {
  if (!busy && !unsent.length) tally = { total: 0, done: 0, added: 0, replaced: 0, unchanged: 0, leftOut: 0, hidden: 0, reasons: new Set() };
  const visible = items.filter(({ path }) => !isHidden(path));
  tally.hidden += items.length - visible.length;
  if (visible.length > limits.documents) {
    leaveOut(visible.length, [`The limit for a knowledge base is ${number(limits.documents)} documents, so none was sent. Choose fewer.`]);
    return enqueue([]);
  }
  enqueue(visible.filter(({ path, file }) => (file ? fits({ path, file }) : leaveOut(1, [`“${path}” cannot be read.`]))));
}

/** One with no `file` could not be read, or is hidden. */
async function* itemsIn(entry) {
  const path = entry.fullPath.slice(1);
  const ask = (action) => new Promise(action).catch(() => null);
  if (isHidden(path)) return yield { path };
  if (entry.isFile) return yield { path, file: await ask((...then) => entry.file(...then)) };
  const reader = entry.createReader();
  // A folder's entries come a hundred at a time.
  for (let entries; (entries = await ask((...then) => reader.readEntries(...then)))?.length !== 0; ) {
    if (!entries) return yield { path };
    for (const each of entries) yield* itemsIn(each);
  }
}

async function dropped({ items }) {
  // The browser empties the list as soon as the event has been handled.
  const roots = [...items].filter(({ kind }) => kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const found = [];
  for (const [entry, file] of roots) found.push(...(entry ? await Array.fromAsync(itemsIn(entry)) : [{ path: file.name, file }]));
  upload(found);
}

export function takeUploads(onBatch) {
  [limits, afterBatch] = [JSON.parse(part("limits").textContent), onBatch];
  on("click", "[data-choose]", (button) => part(button.dataset.choose).click());
  on("change", "#upload [type=file]", (input) => {
    upload([...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file })));
    input.value = "";
  });
  on("click", "[data-resend]", () => {
    tally.total = tally.done = 0;
    enqueue(unsent.splice(0));
  });
  // The whole page takes them, since a drop beside the box would leave the page for the file.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      part("upload").classList.toggle("dragging", type === "dragover");
      if (type === "drop") dropped(event.dataTransfer);
    });
  }
  addEventListener("beforeunload", (event) => (busy || unsent.length) && event.preventDefault());
}
