// Draws a reply's Mermaid diagrams. Each is shown as an image, in which nothing can run, load or restyle the page.
const PATIENCE_SECONDS = 60;
// A diagram is laid out to fit at the first scale. One that cannot be scrolls rather than shrink below the second.
const WANTED_SCALE = 0.7;
const SMALLEST_SCALE = 0.5;

const drawings = new Map();
let worker;
let lastDrawing = Promise.resolve();

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function askWorker(request) {
  const { promise, resolve } = Promise.withResolvers();
  const giveUp = (error) => {
    worker.terminate();
    worker = null;
    resolve({ error });
  };
  const timer = setTimeout(giveUp, PATIENCE_SECONDS * 1000, "It took too long.");
  worker ??= new Worker(import.meta.resolve("./reply_diagram_worker.js"));
  worker.onmessage = ({ data }) => resolve(data);
  worker.onerror = () => giveUp("The drawing library did not load. Reload the page to try again.");
  worker.postMessage(request);
  return promise.finally(() => clearTimeout(timer));
}

/** One at a time, and once each: a reply is shown as a draft, as a turn and as the result. */
function drawing(source, width) {
  const key = `${width} ${source}`;
  if (!drawings.has(key)) drawings.set(key, (lastDrawing = lastDrawing.then(() => askWorker({ source, width }))));
  return drawings.get(key);
}

function image({ scheme, svg, width, height }) {
  const src = `data:image/svg+xml,${encodeURIComponent(svg.toWellFormed())}`;
  const picture = element("img", { src, width, height, className: `when-${scheme}`, alt: "Diagram. Source shows it as text." });
  picture.style.minWidth = `${width * SMALLEST_SCALE}px`;
  return picture;
}

function show(diagram, pictures) {
  const [source, canvas] = [diagram.querySelector("pre"), element("div", { className: "canvas", tabIndex: 0 })];
  const button = element("button", { type: "button", className: "btn btn-ghost btn-sm", textContent: "Source", ariaExpanded: false });
  button.addEventListener("click", () => (button.ariaExpanded = !source.toggleAttribute("hidden")));
  diagram.querySelector("[data-copy]").before(button);
  canvas.append(...pictures.map(image));
  source.before(canvas);
  source.hidden = true;
}

function explain(diagram, error) {
  const textContent = `This diagram could not be drawn. ${error}`;
  diagram.querySelector("pre").before(element("p", { className: "failure", textContent }));
}

export async function draw(diagram) {
  // In folded work it has no width yet.
  const room = diagram.clientWidth || Math.min(innerWidth, 700);
  const { pictures, error } = await drawing(diagram.querySelector("pre").textContent, Math.round(room / WANTED_SCALE / 100) * 100);
  if (pictures) show(diagram, pictures);
  else explain(diagram, error);
  diagram.dataset.state = pictures ? "drawn" : "failed";
}
