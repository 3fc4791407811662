// Elements are built from text nodes and attributes, never from markup, so users' text stays text.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat().filter((child) => child || child === 0);

/** h("a.quiet", {href}, "text"): a tag with classes, its attributes (and onclick), and its children. */
export function h(selector, { onclick = null, ...attributes } = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.onclick = onclick;
  element.append(...present(children));
  return element;
}

/** Give `parent` these children. Nodes that are there stay, so a refresh loses no focus, selection or click. */
export function fill(parent, ...children) {
  const wanted = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  wanted.forEach((node, position) => {
    const old = parent.childNodes[position];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (node.nodeName === "FIGURE")
      return; // what is in it is Plotly's
    else if (node instanceof Element) patch(old, node);
    else if (old.data !== node.data) old.data = node.data;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function patch(old, node) {
  const dropped = old.getAttributeNames().filter((name) => !node.hasAttribute(name) && name !== "style");
  for (const name of dropped) old.removeAttribute(name);
  for (const { name, value } of node.attributes)
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  old.onclick = node.onclick;
  fill(old, [...node.childNodes]);
}

export const badge = (tone, text) => h(`span.badge.${tone}`, {}, text);

const row = (tag, cells) =>
  h(
    "tr",
    {},
    cells.filter(Boolean).map((cell) => h(tag, {}, cell)),
  );

export const table = (headings, rows) =>
  h(
    "table",
    {},
    h("thead", {}, row("th", headings)),
    h(
      "tbody",
      {},
      rows.map((cells) => row("td", cells)),
    ),
  );
