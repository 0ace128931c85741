// What is chosen: the element that the URL's anchor names.
import { around } from "./dom.js";
import { findAnchor, loadFold } from "./folds.js";
import { counterparts, light } from "./lights.js";
import { reveal } from "./settings.js";

/**
 * @param {HTMLElement} element Something on the page.
 * @returns {boolean} Whether its start is in the window.
 */
function onScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return element.checkVisibility() && bottom > 100 && top < innerHeight - 40;
}

/**
 * @param {HTMLElement} line A values line.
 * @returns {boolean} Whether the values are beside the rest, and not below it.
 */
function besideDiff(line) {
  return getComputedStyle(around(line, ".values") ?? line).position === "sticky";
}

/** @param {HTMLElement} line A values line to show, moving the page as little as possible. */
function scrollValues(line) {
  reveal(line);
  const pane = around(line, ".values-files");
  if (!pane) return;
  const floor = () => Math.min(pane.nextElementSibling?.getBoundingClientRect().top ?? innerHeight, innerHeight) - 30;
  const [from, at] = [Math.max(pane.getBoundingClientRect().top, 0) + 30, line.getBoundingClientRect().top];
  if (at < from || at > floor()) pane.scrollTop += at - (from + (floor() - from) / 3);
  // At the top of the page, the end of the values is below the window.
  if (line.getBoundingClientRect().top > floor()) scrollBy(0, (around(line, ".values")?.getBoundingClientRect().top ?? 0) - 12);
}

/** @param {HTMLElement} line A values line, whose fields are brought into sight. */
async function showEffects(line) {
  const inView = (/** @type {HTMLElement} */ element) => around(element, "[data-view]")?.checkVisibility() ?? false;
  await Promise.all(counterparts(line).filter((element) => element.dataset.src && inView(element)).slice(0, 5).map(loadFold));
  const lit = counterparts(line);
  const fields = lit.filter((element) => inView(element) && !element.dataset.src && !around(element, ".quiet"));
  fields.forEach(reveal);
  if (!besideDiff(line)) {
    if (!onScreen(line)) line.scrollIntoView({ block: "center" });
    return;
  }
  const first = lit.find((element) => element.matches(".finding")) ?? fields[0] ?? lit[0];
  if (first && !lit.some(onScreen)) {
    reveal(first);
    first.scrollIntoView({ block: "center" });
  }
  scrollValues(line);
  if (!onScreen(line)) line.scrollIntoView({ block: "center" });
}

/** @returns {Promise<HTMLElement | null>} What the URL names. */
function chosenElement() {
  return findAnchor(location.hash.slice(1));
}

/** Shows and lights what the URL names. */
async function showChosen() {
  const chosen = await chosenElement();
  if (chosen) reveal(chosen);
  light(chosen);
  if (!chosen) return;
  if (chosen.matches(".value")) {
    await showEffects(chosen);
  } else {
    if (!chosen.matches(".row")) chosen.scrollIntoView();
    else if (!onScreen(chosen)) chosen.scrollIntoView({ block: "center" });
    const [line] = counterparts(chosen);
    if (line && besideDiff(line)) scrollValues(line);
  }
  // The keyboard goes on from here.
  chosen.tabIndex = -1;
  chosen.focus({ preventScroll: true });
}

/** @param {string} id The anchor to choose, or "" for none. */
export function goTo(id) {
  if (location.hash.slice(1) !== id) history.pushState(null, "", id ? `#${id}` : location.href.split("#")[0]);
  void showChosen();
}

/** Follows links within the page, and clicks on lines. */
export function startSelection() {
  document.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    const href = around(event.target, "a")?.getAttribute("href");
    const line = around(event.target, ".row[data-v], .value");
    if (href?.startsWith("#")) {
      // The browser's own jump would move the page although the values are in sight.
      event.preventDefault();
      goTo(href.slice(1));
    } else if (!href && line && getSelection()?.isCollapsed) {
      goTo(line.id);
    }
  });
  document.addEventListener("unfolded", () => light(document.querySelector(".chosen")));
  addEventListener("popstate", () => void showChosen());
  // On arrival the browser has scrolled to where the line would be if the values did not stay beside the rest.
  addEventListener("load", () => requestAnimationFrame(() => {
    if (document.querySelector(".value:target")) scrollTo(0, 0);
    void showChosen();
  }));
}
