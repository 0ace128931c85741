// The switch between the system's theme, light and dark.
import { all } from "./dom.js";

/** @param {string} theme "auto", "light" or "dark". */
function applyTheme(theme) {
  document.documentElement.dataset.theme = theme;
  for (const button of all(document, "[data-theme-switch]")) {
    button.textContent = `Theme: ${theme}`;
  }
}

/** Applies the remembered theme, and lets the button change it. */
export function startTheme() {
  const themes = ["auto", "light", "dark"];
  let theme = "auto";
  try {
    theme = localStorage.getItem("driftlens-theme") ?? theme;
  } catch {
    // A sandboxed page, as CI serves its artefacts in, has no storage.
  }
  applyTheme(theme);
  document.querySelector("[data-theme-switch]")?.addEventListener("click", () => {
    theme = themes[(themes.indexOf(theme) + 1) % themes.length] ?? "auto";
    applyTheme(theme);
    try {
      localStorage.setItem("driftlens-theme", theme);
    } catch {
      // The choice then lasts as long as the page.
    }
  });
}
