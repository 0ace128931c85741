// Keyboard shortcuts.
import { all, around } from "./dom.js";
import { goTo } from "./selection.js";

/** @param {number} step 1 for the next finding or object, and -1 for the one before. */
function stepThrough(step) {
  const stops = all(document, "[data-stop]").filter((stop) => stop.checkVisibility());
  const current = around(document.querySelector(".chosen"), "[data-stop]");
  const next = stops[current ? stops.indexOf(current) + step : 0];
  if (next) goTo(next.id);
}

/** Lets j and k step, / search, and Escape put the lights out. */
export function startKeys() {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || around(event.target, "textarea, select, input:not([type=radio], [type=checkbox])")) return;
    const search = all(document, "input[type=search]").find((input) => input.checkVisibility());
    if (event.key === "j" || event.key === "k") {
      stepThrough(event.key === "j" ? 1 : -1);
    } else if (event.key === "Escape" && location.hash) {
      goTo("");
    } else if (event.key === "/" && search) {
      event.preventDefault();
      search.focus();
    }
  });
}
