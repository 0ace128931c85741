// Forms: the what-if editor, and buttons that say that they are at work.
import { all, around } from "./dom.js";

/** @param {HTMLElement} pane The values, whose editor opens at the lit line. */
function openEditor(pane) {
  const line = all(pane, ".value.lit")[0];
  const editor = around(line ?? null, ".values-file")?.querySelector("textarea") ?? pane.querySelector("textarea");
  if (!editor) return;
  const above = editor.value.split("\n").slice(0, Number(line?.firstElementChild?.textContent ?? 1) - 1);
  const caret = above.reduce((length, text) => length + text.length + 1, 0);
  editor.setSelectionRange(caret, caret);
  editor.focus();
}

/** Opens the editor, and keeps a slow form from being sent twice. */
export function startForms() {
  document.addEventListener("change", (event) => {
    const pane = around(around(event.target, "[data-edit]:checked"), ".values");
    if (pane) openEditor(pane);
  });
  document.addEventListener("submit", (event) => {
    const [busy, button] = [around(event.target, "[data-busy]")?.dataset.busy, event.submitter];
    if (!busy || !(button instanceof HTMLButtonElement)) return;
    const label = button.textContent;
    [button.textContent, button.disabled] = [busy, true];
    // The browser's Back shows the page as it was left.
    addEventListener("pageshow", () => ([button.textContent, button.disabled] = [label, false]), { once: true });
  });
}
