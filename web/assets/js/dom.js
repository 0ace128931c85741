// Small helpers for the DOM.

/**
 * @param {ParentNode} root Where to look.
 * @param {string} selector What to look for.
 * @returns {HTMLElement[]} The elements that match.
 */
export function all(root, selector) {
  return [...root.querySelectorAll(selector)].filter((found) => found instanceof HTMLElement);
}

/**
 * @param {EventTarget | null} start An element, or what an event happened to.
 * @param {string} selector What to look for.
 * @returns {HTMLElement | null} It, or the nearest element around it, that matches.
 */
export function around(start, selector) {
  const found = start instanceof Element ? start.closest(selector) : null;
  return found instanceof HTMLElement ? found : null;
}

/**
 * @param {string} tag The element's name.
 * @param {...(Node | string)} children What it holds. A string stays text.
 * @returns {HTMLElement} A new element.
 */
export function make(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/**
 * @param {string | undefined} text Words with spaces between them.
 * @returns {string[]} The words.
 */
export function words(text) {
  return text ? text.split(" ") : [];
}
