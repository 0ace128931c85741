// The buttons that copy a patch.
import { around } from "./dom.js";

/** @param {HTMLElement} button A button that holds its patch encoded, as HTML would drop carriage returns. */
async function copyPatch(button) {
  try {
    await navigator.clipboard.writeText(decodeURIComponent((button.dataset.copy ?? "").replaceAll("+", " ")));
    button.textContent = "Copied";
  } catch {
    // There is no clipboard on a page that is served without TLS.
    getSelection()?.selectAllChildren(button.nextElementSibling ?? button);
    button.textContent = "Selected: now copy it";
  }
  setTimeout(() => (button.textContent = "Copy patch"), 3000);
}

/** Lets the buttons copy. */
export function startCopying() {
  document.addEventListener("click", (event) => {
    const button = around(event.target, "[data-copy]");
    if (button) void copyPatch(button);
  });
}
