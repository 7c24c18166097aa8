// Sequential routes, Result From and Handoff rules. Hidden fields hold only what the user has set; the rest follows the order.
import { on } from "./app.js";
import { editor } from "./editor.js";
import { changed, field, members } from "./team_members.js";

const USER = { key: "user", name: "User" };
const LAST_SPEAKER = { key: "", name: "Whoever spoke last" };
const stored = (name) => editor().elements[name];
const routeFields = () => [stored("user_routes_to"), ...members().map(({ row }) => field(row, "routes_to"))];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Marks an element as showing a member's name, which `rename` then keeps up to date. */
function naming({ key, name }, shown) {
  shown.dataset.nameOf = key;
  shown.textContent = name;
  return shown;
}

function rename({ key, name }) {
  for (const shown of editor().querySelectorAll(`[data-name-of="${key}"]`)) shown.textContent = name;
}

function fill(select, store, choices, following) {
  const set = choices.some(({ key }) => key === store.value);
  select.replaceChildren(...choices.map((choice) => naming(choice, new Option("", choice.key))));
  select.value = set ? store.value : following?.key;
  select.dataset.store = store.name;
  return select;
}

function route(sender, store, choices, following) {
  const id = `route-${sender.key}`;
  const label = element("label", { htmlFor: id }, naming(sender, element("span", {})), " →");
  return [label, fill(element("select", { id }), store, choices, following)];
}

function showRoutes(team) {
  const lines = team.map((member, at) => {
    const others = team.filter((other) => other !== member);
    return route(member, field(member.row, "routes_to"), [...others, USER], team[at + 1] ?? USER);
  });
  const first = team.length ? route(USER, stored("user_routes_to"), team, team[0]) : [];
  document.getElementById("routes").replaceChildren(...first, ...lines.flat());
}

function rules() {
  try {
    return JSON.parse(stored("handoff_rules").value);
  } catch {
    return {};
  }
}

function gridRow(sender, team, allowed) {
  const cells = team.map((receiver) => {
    if (receiver === sender) return element("td", { className: "self" });
    const checked = !allowed || allowed.some((key) => String(key) === receiver.key);
    const box = element("input", { type: "checkbox", id: `hands-${sender.key}-to-${receiver.key}`, value: receiver.key, checked });
    box.setAttribute("aria-labelledby", `from-${sender.key} may-hand-off to-${receiver.key}`);
    return element("td", {}, element("label", {}, box));
  });
  const row = element("tr", {}, naming(sender, element("th", { scope: "row", id: `from-${sender.key}` })), ...cells);
  row.dataset.sender = sender.key;
  return row;
}

function showHandoffs(team) {
  fill(document.getElementById("starting-member"), stored("coordinator_agent_id"), team, team[0]);
  const allowed = rules();
  const receivers = team.map((each) => naming(each, element("th", { scope: "col", id: `to-${each.key}` })));
  const head = element("thead", {}, element("tr", {}, element("th", { scope: "col" }, "From ↓  To →"), ...receivers));
  const body = element("tbody", {}, ...team.map((sender) => gridRow(sender, team, allowed[sender.key])));
  const tooFew = element("p", { className: "help" }, "Name two members, and their rules show here.");
  document.getElementById("handoff-grid").replaceChildren(team.length > 1 ? element("table", { className: "table" }, head, body) : tooFew);
}

function draw(teamType, team) {
  const focused = document.activeElement;
  fill(document.getElementById("result-from"), stored("result_agent_id"), [LAST_SPEAKER, ...team], LAST_SPEAKER);
  if (teamType === "sequential") showRoutes(team);
  if (teamType === "handoff") showHandoffs(team);
  if (!focused.isConnected) document.getElementById(focused.id)?.focus({ preventScroll: true });
}

/** Everyone who has had a column. One who is removed and put back is no newcomer, and keeps their rules. */
const known = new Set();

function extendFullRows(team) {
  const newcomers = team.map(({ key }) => key).filter((key) => !known.has(key));
  const isFull = (sender, to) => to.length && drawn.team.every(({ key }) => key === sender || to.map(String).includes(key));
  const full = Object.entries(rules()).filter(([sender, to]) => isFull(sender, to));
  if (!newcomers.length || !full.length) return;
  const extended = full.map(([sender, to]) => [sender, [...to, ...newcomers]]);
  stored("handoff_rules").value = JSON.stringify({ ...rules(), ...Object.fromEntries(extended) });
}

let drawn = { order: "", team: [] };
export function showRules(teamType, afresh = false) {
  const team = members();
  if (!afresh) extendFullRows(team);
  for (const { key } of team) known.add(key);
  editor().querySelector("[data-follow-order]").hidden = teamType !== "sequential" || !routeFields().some(({ value }) => value);
  // Only a new order is drawn again: that is slow for fifty members, and takes the focus from the control in use.
  const order = [teamType, ...team.map(({ key }) => key)].join();
  if (order === drawn.order && !afresh) team.filter(({ name }, at) => name !== drawn.team[at].name).forEach(rename);
  else draw(teamType, team);
  drawn = { order, team };
}

on("rows-created", "#editor", (form, { detail: keys }) => {
  const now = (key) => keys[key] ?? key;
  for (const store of form.querySelectorAll("[name$=routes_to], [name$=agent_id]")) store.value = now(store.value);
  const renamed = Object.entries(rules()).map(([sender, to]) => [now(sender), to.map(now)]);
  if (Object.keys(keys).length) stored("handoff_rules").value = JSON.stringify(Object.fromEntries(renamed));
});

on("change", "select[data-store]", (select) => {
  stored(select.dataset.store).value = select.value;
  changed();
});

on("click", "[data-follow-order]", () => {
  for (const store of routeFields()) store.value = "";
  showRules("sequential", true);
  document.querySelector("#routes select").focus();
  changed();
});

on("change", "#handoff-grid tr", (row) => {
  const boxes = [...row.querySelectorAll("input")];
  const ticked = boxes.filter(({ checked }) => checked).map(({ value }) => value);
  const everyone = ticked.length === boxes.length;
  stored("handoff_rules").value = JSON.stringify({ ...rules(), [row.dataset.sender]: everyone ? undefined : ticked });
  changed();
});
