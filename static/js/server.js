// What holds for every request that a page makes, by htmx, by `request` or with a plain form.
import { toast } from "./toasts.js";

export const UNREACHABLE = "The server can’t be reached. Try again in a moment.";
const SIGNED_OUT = "You have been signed out, so this page can neither save nor update. What you typed is still here. ";
const GONE = "That was deleted somewhere else, or is no longer shared with you.";
const signIn = document.body.dataset.signIn;

/** Notes about the connection, which the next good answer takes away. */
const troubles = { unreachable: null, signedOut: null };

function noteUnreachable() {
  troubles.unreachable = toast(UNREACHABLE, "error");
}

/** Whether the answer that came from `url` is the sign-in page in place of what was asked for. */
function signedOut(url) {
  troubles.unreachable?.remove();
  const ended = new URL(url, location.href).pathname === signIn;
  if (!ended) troubles.signedOut?.remove();
  else if (!troubles.signedOut?.isConnected) {
    troubles.signedOut = toast(SIGNED_OUT, "error");
    const link = Object.assign(document.createElement("a"), { href: signIn, target: "_blank", textContent: "Sign in in a new tab" });
    troubles.signedOut.firstElementChild.append(link, ", then try again.");
  }
  return ended;
}

export function explain(status, contentType, text) {
  if (contentType?.startsWith("text/plain")) return text;
  if (status === 404) return GONE;
  return status === 403 ? "Your account is not allowed to do that." : `That didn’t work (error ${status}). Try again in a moment.`;
}

/** Signing in again, in another tab, replaces the token that this page came with. */
const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";

export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** `fetch`, but null when there is no answer to use. The user is told why, though with `quiet` not of a lost connection. */
export async function request(url, { quiet = false, ...options } = {}) {
  options.body?.set("csrfmiddlewaretoken", csrfToken());
  try {
    const response = await fetch(url, options);
    return signedOut(response.url) ? null : response;
  } catch {
    if (!quiet) noteUnreachable();
    return null;
  }
}

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = csrfToken();
  detail.formData.delete("csrfmiddlewaretoken");
});
document.addEventListener("htmx:beforeOnLoad", (event) => signedOut(event.detail.xhr.responseURL) && event.preventDefault());
document.addEventListener("htmx:sendError", noteUnreachable);
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  toast(explain(xhr.status, xhr.getResponseHeader("Content-Type"), xhr.responseText), "error");
});
document.addEventListener("formdata", ({ formData }) => {
  if (formData.has("csrfmiddlewaretoken")) formData.set("csrfmiddlewaretoken", csrfToken());
}, true);

// A plain form leaves the page, so what was entered would be lost to an ended session or a lost connection.
// The window hears of it last, once any script has taken the form over.
let cleared = null;
let checking = false;
addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  const holdsInput = form.matches(".shell [method=post]:has(textarea, input:not([type=hidden]))");
  if (event.defaultPrevented || !holdsInput || form === cleared) return;
  event.preventDefault();
  if (checking) return;
  checking = true;
  const answered = await request(form.action, { method: "HEAD" });
  checking = false;
  if (!answered) return;
  cleared = form;
  form.requestSubmit(submitter);
  cleared = null;
});

// Whoever comes back to a page and presses Duplicate again wants another copy.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted && performance.getEntriesByType("navigation")[0]?.type !== "back_forward") return;
  for (const field of document.getElementsByName("submission_key")) field.value = newKey();
});
