// A draft is one slow, paid request: show that it is under way, and send it once.
const form = document.querySelector("#describe");

function showDrafting(drafting) {
  form.querySelector("button").disabled = drafting;
  form.querySelector("[data-drafting]").hidden = !drafting;
}

if (form) {
  // Unlike "submit", this comes only when the form does leave.
  form.addEventListener("formdata", () => showDrafting(true));
  addEventListener("pageshow", () => showDrafting(false));
}
