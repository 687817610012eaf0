// Filters the egress tables, and opens the step that a link names. The page is whole without it.
"use strict";

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function element(id, type) {
  const found = document.getElementById(id);
  if (found instanceof type) return found;
  throw new Error(`the page has no ${id}`);
}

/** @returns {void} */
function filterEgress() {
  const words = element("filter-text", HTMLInputElement).value.toLowerCase().split(/\s+/);
  const decision = element("filter-decision", HTMLSelectElement).value;
  for (const row of element("egress", HTMLElement).querySelectorAll("tr")) {
    if (!row.dataset.decision) continue;
    const text = Array.from(row.cells, (cell) => cell.textContent).join(" ").toLowerCase();
    const wanted = decision === "" || row.dataset.decision === decision;
    row.hidden = !wanted || !words.every((word) => text.includes(word));
  }
  const all = document.querySelectorAll("#requests tbody tr").length;
  const shown = document.querySelectorAll("#requests tbody tr:not([hidden])").length;
  element("filter-count", HTMLOutputElement).value = `${shown} of ${all} requests`;
  element("filter", HTMLElement).hidden = all === 0;
}

/** @returns {void} */
function openLinkedStep() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

element("filter", HTMLElement).addEventListener("input", filterEgress);
addEventListener("hashchange", openLinkedStep);
filterEgress();
openLinkedStep();
