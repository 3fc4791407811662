// The list of streams: searched and ranked by the service, so its cost here does not grow with them.

import { address, go, link } from "./address.js";
import { get } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { List } from "./lists.js";
import { namer } from "./names.js";
import { poll } from "./polling.js";
import { score, status } from "./words.js";

const TYPING = 200; // milliseconds

const list = new List(byId("streams"), "streams", 50);
const box = byId("search");
let typing = null;

function entry(stream, named) {
  const [tone, words] = status(stream);
  const current = stream.id === address().stream && "page";
  return h(
    "li",
    {},
    h(
      `a.${tone}`,
      { href: link(stream.id), title: stream.id, "aria-current": current },
      h("span.name", {}, named(stream.id)),
      h("span.score", { title: "Latest score" }, stream.score != null && !stream.gone && score(stream.score)),
      h("span.status", {}, words),
    ),
  );
}

/** Ranks change with every score, but a long list is read from top to bottom. Only trouble moves a row up. */
function inReadingOrder(streams) {
  const places = new Map(list.shown.map(({ id }, place) => [id, place]));
  const key = ({ id, rank }) => (rank >= 1 ? 0 : 1 + (places.get(id) ?? places.size));
  return streams.toSorted((a, b) => key(a) - key(b));
}

poll(async (signal) => {
  const { search = "" } = address();
  if (typing == null) box.value = search;
  const { streams, total } = await get("v1/streams", { search, order: "worst", limit: list.limit }, signal);
  const shown = list.steady(list.limit > list.size ? inReadingOrder(streams) : streams, search);
  const named = namer(shown.map(({ id }) => id));
  const nothing = search && h("li.muted", {}, "No stream has these words in its name.");
  fill(list.element, shown.length ? shown.map((stream) => entry(stream, named)) : nothing);
  fill(byId("more-streams"), list.more(total));
}, 3);

box.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    typing = null;
    list.element.scrollTop = 0;
    go({ search: box.value, streams: null }, true);
  }, TYPING);
};
