// Keeps the reader's place, which is the focus and the scrolling, through refreshes, reloads and going back.

const focusable = "a[href], button, input, summary, [tabindex]";
const storageName = `statroll ${location.pathname}`;

const header = document.querySelector("header");
const nav = document.querySelector("nav");
const main = document.querySelector("main");

// pathTo describes an element so that it, or what has taken its place, can be found again.
function pathTo(element) {
  const path = [];
  for (; element && element !== document.body; element = element.parentElement) {
    path.unshift({ id: element.dataset.id, index: [...element.parentElement.children].indexOf(element) });
  }
  return path;
}

function follow(path) {
  let element = document.body;
  for (const { id, index } of path) {
    const children = [...element.children];
    const next = (id !== undefined && children.find((child) => child.dataset.id === id)) || children[Math.min(index, children.length - 1)];
    if (!next) break;
    element = next;
  }
  return element.matches(focusable) ? element : (element.querySelector(focusable) ?? element.closest(focusable));
}

function inSight(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > Math.max(0, header.getBoundingClientRect().bottom) && top < innerHeight;
}

// reveal scrolls no further than it must, and only for a reader at the keyboard.
function reveal(element) {
  if (element !== main && main.contains(element) && element.matches(":focus-visible")) element.scrollIntoView({ block: "nearest", inline: "nearest" });
}

let restoring = false;

function refocus(element) {
  restoring = true;
  element?.focus({ preventScroll: true });
  restoring = false;
}

export const currentPlace = () => ({ y: scrollY, navY: nav.scrollTop, focus: pathTo(document.activeElement) });

export function returnTo({ y, focus }) {
  scrollTo(0, y);
  if (focus.length > 0) refocus(follow(focus));
}

// keepingFocus makes a change to the page. The focus follows its element, or passes to the one
// that takes its place, and stays in sight unless the reader had scrolled away from it.
export function keepingFocus(change) {
  const focused = document.activeElement;
  if (focused === document.body) return change();
  const [path, seen, before] = [pathTo(focused), inSight(focused), focused.getBoundingClientRect().top];
  change();
  const heir = focused.isConnected ? focused : follow(path);
  if (heir !== document.activeElement) refocus(heir);
  if (heir && seen && heir.getBoundingClientRect().top !== before) reveal(heir);
}

// The browser would restore the scrolling before there is anything to scroll.
history.scrollRestoration = "manual";

export function returnAfterReload() {
  try {
    const saved = JSON.parse(sessionStorage.getItem(storageName));
    if (saved?.hash !== location.hash || performance.getEntriesByType("navigation")[0]?.type === "navigate") return;
    nav.scrollTop = saved.navY;
    returnTo(saved);
  } catch {
    // The reader has turned storage off.
  }
}

addEventListener("pagehide", () => {
  try {
    if (main.querySelector(".view")) sessionStorage.setItem(storageName, JSON.stringify({ hash: location.hash, ...currentPlace() }));
  } catch {
    // As above.
  }
});

// The browser takes what lies under the header, or under a table's first column, for visible.
main.addEventListener("focusin", ({ target }) => !restoring && reveal(target));
new ResizeObserver(() => document.body.style.setProperty("--header", `${header.offsetHeight}px`)).observe(header);
