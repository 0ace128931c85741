// The view, the layout and hidden differences: kept in the URL, so that a link shows what its sender saw.
import { all, around } from "./dom.js";

/**
 * @param {ParentNode} root An app.
 * @param {string} name A setting.
 * @param {string} value What to set it to.
 */
function choose(root, name, value) {
  for (const input of all(root, `[data-setting="${name}"]`)) {
    if (input instanceof HTMLInputElement && input.value === value && !input.checked) {
      input.checked = true;
      input.dispatchEvent(new Event("change", { bubbles: true }));
    }
  }
}

/** @param {HTMLElement} element Something to bring into sight, by its view, its folds and the filters. */
export function reveal(element) {
  const app = around(element, ".app") ?? document;
  const view = around(element, "[data-view]")?.dataset.view;
  if (view) choose(app, "view", view);
  if (around(element, ".quiet")) choose(app, "hidden", "shown");
  around(element, "[data-item][hidden]")?.dispatchEvent(new Event("unfilter", { bubbles: true }));
  for (let fold = around(element, "details"); fold; fold = around(fold.parentElement, "details")) {
    fold.setAttribute("open", "");
  }
}

/** Reads the settings from the URL, and writes changes back. */
export function startSettings() {
  const given = new URLSearchParams(location.search);
  for (const name of ["view", "layout", "hidden"]) choose(document, name, given.get(name) ?? "");
  document.addEventListener("change", ({ target }) => {
    if (!(target instanceof HTMLInputElement) || !target.dataset.setting || location.protocol === "file:") return;
    const url = new URL(location.href);
    if (target.checked) url.searchParams.set(target.dataset.setting, target.value);
    else url.searchParams.delete(target.dataset.setting);
    history.replaceState(null, "", url);
  });
}
