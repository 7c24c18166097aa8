// Brings the page in line with the server's copy of it, in place, so that the focus and the scrolling stay.
import { Idiomorph } from "../vendor/idiomorph/idiomorph.esm.js";
import { toast } from "./toasts.js";

/** The rows of a `[data-rows]` list are the server's, unless the user has been changing them. */
function keepRows(list, fresh, kept, reordered) {
  const ours = [...list.children];
  const theirs = (row) => fresh.getElementById(row.id);
  const freshList = fresh.getElementById(list.id);
  if (reordered) freshList.replaceChildren(...ours.map((row) => theirs(row) ?? row.cloneNode(true)));
  else freshList.append(...ours.filter((row) => !theirs(row) && kept.some((field) => row.contains(field))).map((row) => row.cloneNode(true)));
}

function keepValue(field, fresh) {
  const tickable = ["checkbox", "radio"].includes(field.type);
  const same = (other) => (tickable ? other.value === field.value : other.id === field.id);
  const twin = [...fresh.getElementsByName(field.name)].find(same);
  if (!twin) return;
  if (tickable) twin.checked = twin.defaultChecked = field.checked;
  else if (field.options) for (const option of twin.options) option.selected = option.defaultSelected = option.value === field.value;
  else twin.value = twin.defaultValue = field.value;
}

/** `kept` are the fields whose values stay, and `reordered` the lists whose rows do. Scripts fill what is `[data-drawn]`. */
export function redraw(html, kept, reordered) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const main = document.getElementById("main");
  // A secret or a file is left alone where it is, and never written into an attribute.
  const untouched = kept.filter((field) => field.matches("[data-secret], [type=file]"));
  for (const list of main.querySelectorAll("[data-rows]")) keepRows(list, fresh, kept, reordered.includes(list));
  for (const field of kept) if (!untouched.includes(field)) keepValue(field, fresh);
  for (const picker of main.querySelectorAll("[type=file]")) if (!kept.includes(picker)) picker.value = "";
  Idiomorph.morph(main, [...fresh.getElementById("main").childNodes], {
    morphStyle: "innerHTML",
    callbacks: {
      beforeNodeMorphed: (node, next) => !(node.hasAttribute?.("data-drawn") && next.hasAttribute("data-drawn")),
      beforeAttributeUpdated: (name, node, change) => (name === "open" ? change !== "remove" : name !== "value" || !untouched.includes(node)),
    },
  });
  htmx.process(main);
  document.title = (document.title.match(/^\(\d+\) /)?.[0] ?? "") + fresh.title;
  for (const note of fresh.getElementById("toasts").children) toast(note.firstElementChild.textContent, note.dataset.level);
}
