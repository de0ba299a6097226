"use strict";
// The only ways in which the page makes nodes. Strings become text nodes, never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) {
    if (child) node.append(child);
  }
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function refill(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

// Its content is made when it is first opened.
function disclosure(attributes, summary, makeContent) {
  const details = html("details", attributes, html("summary", {}, summary));
  details.addEventListener("toggle", () => fill(details, {}, [makeContent()]), { once: true });
  return details;
}

// The first few in full, and the rest on request.
function firstFew(items, count, noun, render) {
  const rest = items.slice(count);
  return [
    items.slice(0, count).map(render),
    rest.length > 0 &&
      disclosure({ class: "more" }, counted(rest.length, `more ${noun}`), () =>
        firstFew(rest, Math.max(count, 100), noun, render)),
  ];
}

// A heading that starts with "#" is that of a column of numbers.
function table(headings, rows) {
  const cell = (tag) => (content, i) =>
    html(tag, { class: headings[i].startsWith("#") && "number" }, content);
  return html("div", { class: "table" }, html("table", {},
    html("thead", {}, html("tr", {}, headings.map((text) => text.replace("#", "")).map(cell("th")))),
    html("tbody", {}, rows.map((row) => html("tr", {}, row.map(cell("td")))))));
}

function legend(entries) {
  return html("ul", { class: "legend" }, entries.filter(Boolean).map(([look, meaning]) =>
    html("li", {}, html("span", { class: `swatch ${look}` }), meaning)));
}

function whenWidthChanges(node, draw) {
  let width = 0;
  new ResizeObserver(() => {
    if (node.clientWidth === width) return;
    // Drawing changes the height, which an observer may not do to what it observes.
    if (width > 0) requestAnimationFrame(draw);
    width = node.clientWidth;
  }).observe(node);
}
