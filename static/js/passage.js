// Opens a document at its passage, unless the reader is coming back to where they were.
const passage = document.querySelector("article .passage");
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") {
  passage?.scrollIntoView();
  passage?.focus({ preventScroll: true });
}
