// A knowledge base's page: takes files and folders, and follows their indexing.
import { Idiomorph } from "../vendor/idiomorph/idiomorph.esm.js";
import { request } from "./server.js";
import { takeUploads } from "./uploads.js";

const REFRESH_MS = 1500;
const isPending = () => document.querySelector("[data-pending]");
let timer = null;

/** In place, so that the focus, and a button whose question is open, stay. */
async function refresh() {
  timer = null;
  const url = location.href;
  const response = document.hidden ? null : await request(url, { quiet: true });
  if (response?.status === 404) return location.reload();
  const html = response?.ok && (await response.text().catch(() => null));
  const stale = !html || url !== location.href;
  if (!stale) {
    const fresh = new DOMParser().parseFromString(html, "text/html");
    for (const part of fresh.querySelectorAll("[data-live]")) Idiomorph.morph(document.getElementById(part.id), part);
    document.getElementById("filled").hidden = fresh.getElementById("filled").hidden;
  }
  if (stale || isPending()) refreshSoon();
}

function refreshSoon(delay = REFRESH_MS) {
  timer ??= setTimeout(refresh, delay);
}

if (isPending()) refreshSoon();
if (document.getElementById("upload")) takeUploads(() => refreshSoon(REFRESH_MS / 3));
