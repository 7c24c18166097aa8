// Typesets TeX as MathML. It is loaded with a page's first formula.
import temml from "../vendor/temml/temml.mjs";

const LARGEST_SIZE = [20, 200]; // in em and in pt
const TEXT = /\\(?:text(?:bf|it|rm|sf|tt)?|mbox)\{[^{}]*\}/g;

const styles = Object.assign(document.createElement("link"), {
  rel: "stylesheet",
  href: import.meta.resolve("../vendor/temml/Temml-STIX2.css"),
});
document.head.append(styles);

/** What models write, in the form that TeX needs. TeX would drop everything after the sign in "50% + 3". */
function mended(tex) {
  const escaped = tex
    .replace(/(?<!\\)(?:%|\$(?=\d))/g, "\\$&")
    .replace(TEXT, (text) => (/(?<!\\)\$/.test(text) ? text : text.replace(/(?<!\\)[_&#]/g, "\\$&")));
  const outside = escaped.replace(/\\begin\{.*\\end\{|\\substack\{.*\}/s, "");
  if (/(?<!\\)&/.test(outside)) return `\\begin{aligned}${escaped}\\end{aligned}`;
  return /\\\\\s*\S/.test(outside) ? `\\begin{gathered}${escaped}\\end{gathered}` : escaped;
}

function mathOf(tex, displayMode) {
  const options = { displayMode, wrap: "tex", throwOnError: true, maxSize: LARGEST_SIZE, macros: { "\\mbox": "\\text" } };
  const template = document.createElement("template");
  // The content security policy refuses a style attribute, but not a style that a script sets.
  template.innerHTML = temml.renderToString(mended(tex), options).replaceAll(' style="', ' data-style="');
  for (const part of template.content.querySelectorAll("[data-style]")) part.style.cssText = part.dataset.style;
  // With \label, a reply could take the id of a part of the page.
  for (const part of template.content.querySelectorAll("[id]")) part.removeAttribute("id");
  return template.content;
}

/** Temml's CSS counter gives every line the number 1 in Chromium, and would count on from one reply to the next. */
function numberEquations(reply) {
  reply.querySelectorAll(".tml-eqn").forEach((place, index) => (place.textContent = `(${index + 1})`));
}

export function typeset(formula) {
  const displayed = "display" in formula.dataset;
  try {
    formula.replaceChildren(mathOf(formula.dataset.tex, displayed));
  } catch (error) {
    formula.dataset.state = "failed";
    formula.title = `This formula could not be typeset. ${error.message.trim()}`;
  }
  if (formula.querySelector(".tml-eqn")) numberEquations(formula.closest(".prose") ?? formula);
  // It scrolls sideways when it is too wide.
  if (displayed) formula.tabIndex = 0;
}

/** Copied as it is drawn, x² would become "x2", and a fraction two lines. */
document.addEventListener("copy", (event) => {
  const selection = getSelection();
  if (event.defaultPrevented || selection.isCollapsed) return;
  const range = selection.getRangeAt(0);
  const formulas = [...document.querySelectorAll("reply-formula:has(math)")].filter((one) => range.intersectsNode(one));
  if (!formulas.length) return;
  if (formulas[0].contains(range.startContainer)) range.setStartBefore(formulas[0]);
  if (formulas.at(-1).contains(range.endContainer)) range.setEndAfter(formulas.at(-1));
  const drawn = formulas.map((formula) => formula.firstChild);
  for (const formula of formulas) formula.replaceChildren(formula.source);
  event.clipboardData.setData("text/plain", selection.toString());
  formulas.forEach((formula, index) => formula.replaceChildren(drawn[index]));
  event.preventDefault();
});
