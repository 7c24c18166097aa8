// A call opens in a dialog, so that the timeline keeps its place. With a modifier key it is an ordinary link.
import { on } from "./app.js";

on("click", ".waterfall a, .call header a", async (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  await htmx.ajax("GET", link.href, "#dialog");
  if (link.id) document.getElementById(link.id)?.focus();
});
