// Builds elements, and brings the ones on the page up to date in place.

export const byID = (id) => document.getElementById(id);

// h makes an element. Strings among the children are always text, never markup.
export function h(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") setLink(element, value);
    else if (value !== false && value != null) setAttribute(element, name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

function setLink(element, link) {
  element.link = link;
  element.setAttribute("href", link());
}

// relink brings the links under an element up to date with the URL.
export function relink(parent) {
  for (const element of parent.querySelectorAll("a")) if (element.link) setLink(element, element.link);
}

const present = (children) => [children].flat(Infinity).filter((child) => child !== false && child != null && child !== "");

function setAttribute(element, name, value) {
  // The content security policy allows styles only through the object model.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

// update makes parent's children like the given ones while keeping the nodes that
// are there, and with them the selection, typed text and scrolling.
// An element with a data-id follows its twin wherever that has moved.
export function update(parent, ...children) {
  patchChildren(parent, h("div", null, children));
}

// The reader opens details, and sideways.js marks tables.
const keptAttributes = ["open", "data-wide"];

function patchChildren(parent, model) {
  const withID = new Map();
  const others = [];
  for (const node of parent.childNodes) {
    if (node.dataset?.id === undefined) others.push(node);
    else withID.set(node.dataset.id, node);
  }
  const wanted = [...model.childNodes].map((fresh) => {
    const old = fresh.dataset?.id === undefined ? others.shift() : withID.get(fresh.dataset.id);
    return old?.nodeName === fresh.nodeName ? patch(old, fresh) : fresh;
  });
  const kept = new Set(wanted);
  for (const node of [...parent.childNodes]) {
    if (!kept.has(node)) node.remove();
  }
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function patch(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !keptAttributes.includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  }
  if (old.nodeName === "INPUT" && old !== document.activeElement) old.value = fresh.value;
  old.link = fresh.link;
  patchChildren(old, fresh);
  return old;
}
