// What lights up. A values line's id is its key, and whatever it causes lists that key in data-v.
import { all, around, make, words } from "./dom.js";

/**
 * @param {HTMLElement} chosen A values line, or something that values cause.
 * @returns {HTMLElement[]} What is on the other side of it.
 */
export function counterparts(chosen) {
  if (chosen.matches(".value")) return all(around(chosen, ".app") ?? document, `[data-v~="${chosen.id}"]`);
  const keys = words(chosen.dataset.v ?? all(chosen, ":scope > summary")[0]?.dataset.v);
  return keys.flatMap((key) => document.getElementById(key) ?? []);
}

/**
 * @param {HTMLElement[]} lit What a values line causes.
 * @returns {HTMLElement[]} An entry for each finding, workload and field.
 */
function traceEntries(lit) {
  /** @type {Map<string, string>} */
  const links = new Map();
  const inSight = lit.filter((element) => around(element, "[data-view]")?.checkVisibility() ?? true);
  for (const element of [...inSight, ...lit]) {
    const [{ rule, workload, path }, panel] = [element.dataset, around(element, ".panel")];
    let label = "";
    if (rule) label = `Finding ${rule}`;
    else if (workload) label = `Restarts ${workload}`;
    else if (panel && (path || element.matches("summary"))) label = `${panel.dataset.object} ${path ?? ""}`;
    if (label && !links.has(label)) links.set(label, around(element, "[id]")?.id ?? "");
  }
  return [...links].map(([label, id]) => {
    const link = make("a", label);
    link.setAttribute("href", `#${id}`);
    return make("li", link);
  });
}

/**
 * @param {HTMLElement} line A values line.
 * @returns {string} Its file and number.
 */
function placeOf(line) {
  return `${around(line, "[data-file]")?.dataset.file}:${line.firstElementChild?.textContent}`;
}

/**
 * @param {HTMLElement} chosen What was chosen.
 * @param {HTMLElement[]} lit Its counterparts.
 * @returns {(Node | string)[]} The same in words, for those who cannot see both at once.
 */
function traceText(chosen, lit) {
  if (!chosen.matches(".value")) {
    return lit.length > 0 ? ["Comes from ", make("strong", lit.map(placeOf).join(", "))] : ["No line of these files is known to be behind this."];
  }
  const entries = traceEntries(lit);
  const remark = chosen.title || (entries.length > 0 ? "leads to" : (around(chosen, "[data-unlinked]") ? "was not traced, as the check is large." : "is not linked to anything on this page."));
  return [make("strong", placeOf(chosen)), chosen.title ? `: ${remark}` : ` ${remark}`, make("ul", ...entries)];
}

/** @param {HTMLElement | null} chosen What to light up with its counterparts, or null to put all out. */
export function light(chosen) {
  for (const element of document.querySelectorAll(".lit, .chosen")) element.classList.remove("lit", "chosen");
  for (const box of all(document, ".trace")) box.textContent = "Choose a line to see what it changes.";
  if (!chosen?.matches(".value, .row, .finding, .panel, .fold")) return;
  const lit = counterparts(chosen);
  chosen.classList.add("chosen");
  for (const element of chosen.matches(".value, .row") ? [chosen, ...lit] : lit) {
    element.classList.add("lit");
    document.querySelector(`[data-for="${around(element, ".panel")?.id}"]`)?.classList.add("lit");
  }
  for (const edge of chosen.matches(".value") ? document.querySelectorAll(`svg[data-v~="${chosen.id}"], svg [data-v~="${chosen.id}"]`) : []) {
    edge.classList.add("lit");
  }
  around(chosen, ".app")?.querySelector(".trace")?.replaceChildren(...traceText(chosen, lit));
}
