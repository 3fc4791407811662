// Lists that stay current without moving the row that the user aims at.

import { go, numberIn } from "./address.js";
import { h } from "./dom.js";
import { count } from "./words.js";

const LONGEST = 5000; // rows

/** The first items of a list, and a button for more. One reply has them all, so each item comes once. */
export class List {
  shown = [];

  /** `key` holds the list's length in the address, and `element` its rows. */
  constructor(element, key, size) {
    Object.assign(this, { element, key, size });
  }

  get limit() {
    return Math.min(numberIn(this.key) || this.size, LONGEST);
  }

  /** While a row is aimed at, the rows of one `query` keep their places, even those that are `gone`. */
  steady(items, query) {
    const aimed = this.element.querySelector(":is(tbody, li):is(:hover, :has(:focus-visible))");
    const kept = aimed && JSON.stringify(query) === this.query ? this.shown : [];
    const entries = [...kept.map((item) => ({ ...item, gone: true })), ...items].map((item) => [
      item.id,
      item,
    ]);
    this.query = JSON.stringify(query);
    return (this.shown = [...new Map(entries).values()]);
  }

  more(total) {
    const { key, limit } = this;
    const button = h("button", { onclick: () => go({ [key]: 2 * limit }, true) }, "Show more");
    const words = h("span.muted", {}, `${count(limit)} of ${count(total)}`);
    return total > limit && h("div.bar.small.more", {}, words, limit < LONGEST && button);
  }
}

// All that lies above the row under the pointer keeps its height, so that news there cannot push the row away.
let pinned = { row: null, above: [] };

function pin(row) {
  if (row === pinned.row) return;
  const above = [];
  for (let node = row; node && !node.matches("main, nav"); node = node.parentElement) {
    for (let other = node; (other = other.previousElementSibling);)
      above.push([other, other.getBoundingClientRect().height]);
  }
  for (const [element] of pinned.above) element.removeAttribute("style");
  for (const [element, height] of above)
    Object.assign(element.style, { height: `${height}px`, overflow: "clip" });
  pinned = { row, above };
}

addEventListener("pointerover", ({ target }) => pin(target.closest("tbody tr, li")));
addEventListener("pointerout", ({ relatedTarget }) => relatedTarget || pin(null));
addEventListener("resize", () => pin(null));
