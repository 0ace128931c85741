// Folded lines that are loaded when they are first wanted.
import { all, around, make, words } from "./dom.js";

/** @type {WeakMap<HTMLElement, Promise<boolean>>} */
const foldLoads = new WeakMap();

/**
 * @param {HTMLElement} fold A fold with data-src.
 * @returns {Promise<boolean>} Whether its lines came.
 */
async function fetchFold(fold) {
  const [label, link] = [fold.firstElementChild, fold.lastElementChild];
  try {
    const response = await fetch(`${fold.dataset.src}&bare=1`, { redirect: "error" });
    if (!response.ok) throw new Error(response.statusText);
    const parsed = document.createElement("template");
    parsed.innerHTML = await response.text();
    fold.replaceChildren(label ?? "", parsed.content);
    for (const name of ["src", "v", "before", "after"]) delete fold.dataset[name];
    fold.classList.remove("lit");
    fold.dispatchEvent(new Event("unfolded", { bubbles: true }));
    return true;
  } catch {
    foldLoads.delete(fold);
    link?.replaceChildren(make("span", "The lines could not be loaded."), link.lastElementChild ?? "");
    return false;
  }
}

/**
 * @param {HTMLElement} fold A fold with data-src.
 * @returns {Promise<boolean>} Whether its lines came.
 */
export function loadFold(fold) {
  const load = foldLoads.get(fold) ?? fetchFold(fold);
  foldLoads.set(fold, load);
  return load;
}

/**
 * @param {string} id An anchor, which may be that of a line in a fold that is not loaded.
 * @returns {Promise<HTMLElement | null>} Its element, or else the nearest that there is.
 */
export async function findAnchor(id) {
  const [, panelID, side, line] = /^(.+)-([LR])(\d+)$/.exec(id) ?? [];
  const panel = document.getElementById(panelID ?? "");
  while (panel && !document.getElementById(id)) {
    const fold = all(panel, ".fold").find((candidate) => {
      const [first, last] = words(candidate.dataset[side === "L" ? "before" : "after"]);
      return Number(first) <= Number(line) && Number(line) <= Number(last);
    });
    if (!fold?.dataset.src || !(await loadFold(fold))) return fold ?? panel;
  }
  return document.getElementById(id);
}

/** Loads a fold when it is opened. */
export function startFolds() {
  document.addEventListener("toggle", (event) => {
    const fold = around(event.target, ".fold[data-src][open]");
    if (fold) void loadFold(fold);
  }, true);
}
