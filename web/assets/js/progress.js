// The page of a running check.

/**
 * @param {Element} box The element that shows the progress.
 * @param {string} text What the check is doing.
 */
function showStage(box, text) {
  const [line, bar] = [box.querySelector("[role=status]"), box.querySelector("progress")];
  if (line && line.textContent !== text) line.textContent = text;
  const [, done, total] = /(\d+) of (\d+)/.exec(text) ?? [];
  if (bar && Number(total) > 1) bar.value = Number(done) / Number(total);
}

/** Follows the check, and loads the report once it is there. */
export async function followProgress() {
  const box = document.querySelector("[data-poll]");
  for (let wait = 150; box; wait = Math.min(wait * 1.3, 2000)) {
    await new Promise((resolve) => setTimeout(resolve, wait));
    try {
      const response = await fetch(box.getAttribute("data-poll") ?? "");
      if (response.status >= 500) throw new Error(response.statusText);
      /** @type {{status?: string, stage?: string}} */
      const check = await response.json();
      if (check.status !== "queued" && check.status !== "running") {
        // The page itself says what became of the check, or asks to sign in.
        location.reload();
        return;
      }
      showStage(box, check.stage || (check.status === "queued" ? "waiting in the queue" : "starting"));
    } catch {
      showStage(box, "the service does not answer; trying again");
    }
  }
}
