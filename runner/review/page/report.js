// Filters the egress tables, opens what a link names, and keeps a served page up to date. The page is whole
// without it.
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

/**
 * @param {string} hash
 * @returns {void}
 */
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!(target instanceof HTMLDetailsElement)) return;
  for (let /** @type {Element | null} */ at = target; at; at = at.parentElement) {
    if (at instanceof HTMLDetailsElement) at.open = true;
  }
  target.scrollIntoView();
}

/**
 * @param {MouseEvent} event
 * @returns {void}
 */
function followClick({ target }) {
  if (!(target instanceof Element)) return;
  // A link to where the page already is changes no hash.
  const link = target.closest("a")?.getAttribute("href");
  if (link) reveal(link);
  if (!(target instanceof HTMLButtonElement)) return;
  const open = target.textContent === "Open all";
  target.textContent = open ? "Close all" : "Open all";
  for (const entry of target.parentElement?.querySelectorAll(":scope > details") ?? []) entry.toggleAttribute("open", open);
}

/** @returns {void} */
function showControls() {
  for (const button of document.querySelectorAll("button")) button.hidden = !button.parentElement?.querySelector("details");
  filterEgress();
}

// The filter's controls stay, so that nobody is interrupted while typing.
const PARTS = "main > [id]:not(#egress), #traffic";
// Each part as the server sent it, before a reader opened anything.
const sent = new Map(Array.from(document.querySelectorAll(PARTS), (part) => [part.id, part.outerHTML]));

/**
 * @param {Element} old
 * @param {Element} fresh
 * @returns {void}
 */
function replacePart(old, fresh) {
  /** @type {(box: Element) => Iterable<Element>} */
  const boxes = (box) => box.querySelectorAll("pre, .prose, .actions, .index, .scroll, .long");
  const scrolled = Array.from(boxes(old), (box) => box.scrollTop);
  for (const entry of fresh.querySelectorAll("details")) {
    const known = document.getElementById(entry.id);
    if (known instanceof HTMLDetailsElement) entry.open = known.open;
  }
  old.replaceWith(fresh);
  Array.from(boxes(fresh)).forEach((box, at) => {
    if (scrolled[at]) box.scrollTop = scrolled[at];
  });
}

/** @returns {Promise<void>} */
async function refresh() {
  const response = await fetch(location.pathname);
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  document.body.dataset.standing = page.body.dataset.standing;
  for (const fresh of page.querySelectorAll(PARTS)) {
    if (sent.get(fresh.id) === fresh.outerHTML) continue;
    sent.set(fresh.id, fresh.outerHTML);
    replacePart(element(fresh.id, HTMLElement), fresh);
  }
  showControls();
}

/** @returns {Promise<void>} */
async function keepUpToDate() {
  const status = element("live", HTMLOutputElement);
  status.value = "live";
  for (let took = 0; ; ) {
    // A run that has halted may be resumed. A page that is slow to make is asked for less often.
    const pause = Math.max(document.body.dataset.standing === "live" ? 2000 : 10000, 5 * took);
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    const began = performance.now();
    status.value = await refresh().then(() => "live", () => "disconnected");
    took = performance.now() - began;
  }
}

element("filter", HTMLElement).addEventListener("input", filterEgress);
addEventListener("click", followClick);
addEventListener("hashchange", () => reveal(location.hash));
// After Back, a browser restores the controls' values late, and sends no input event.
addEventListener("pageshow", () => setTimeout(filterEgress));
showControls();
reveal(location.hash);
if (document.body.dataset.delivery === "served") keepUpToDate();
