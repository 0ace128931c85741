// Search and filters, for the apps of a check and the objects of an app.
import { all, around, words } from "./dom.js";

/**
 * @param {HTMLElement} list An element with data-filter.
 * @param {string} selector What to look for.
 * @returns {HTMLElement[]} The matches that belong to the list itself, and not to one within it.
 */
function own(list, selector) {
  return all(list, selector).filter((found) => around(found, "[data-filter]") === list);
}

/**
 * @param {HTMLElement} list An element with data-filter.
 * @returns {(HTMLInputElement | HTMLSelectElement)[]} Its search box and its choice of tags.
 */
function filterControls(list) {
  return own(list, "[data-search], [data-tag]").filter((control) => control instanceof HTMLInputElement || control instanceof HTMLSelectElement);
}

/** @param {HTMLElement} list An element with data-filter. */
function applyFilter(list) {
  const [search = "", tag = ""] = filterControls(list).map((control) => control.value.trim().toLowerCase());
  for (const item of own(list, "[data-item]")) {
    const text = (item.matches(".panel") ? [item] : all(item, ".app-line, .finding")).map((part) => part.textContent).join(" ");
    item.hidden = !text.toLowerCase().includes(search) || (tag !== "" && !words(item.dataset.tags).includes(tag));
  }
  for (const entry of own(list, "[data-for]")) {
    entry.hidden = document.getElementById(entry.dataset.for ?? "")?.hidden ?? false;
  }
  for (const note of own(list, "[data-nothing]")) {
    const items = all(note.parentElement ?? list, ":scope > [data-item]");
    note.hidden = items.length === 0 || items.some((item) => !item.hidden);
  }
  // A match in folded lines would else not be seen.
  for (const row of search.length > 2 ? own(list, ".panel:not([hidden]) .row") : []) {
    if ((row.textContent ?? "").toLowerCase().includes(search)) around(row, ".fold")?.setAttribute("open", "");
  }
}

/** Lets the controls filter their lists. */
export function startFilters() {
  document.addEventListener("input", (event) => {
    const list = around(around(event.target, "[data-search], [data-tag]"), "[data-filter]");
    if (list) applyFilter(list);
  });
  document.addEventListener("unfilter", (event) => {
    const list = around(event.target, "[data-filter]");
    if (!list) return;
    for (const control of filterControls(list)) control.value = "";
    applyFilter(list);
  });
}
