// Marks tables that are wider than the screen, and hides numbers that an edge would cut:
// a part of a number reads as another number.

function mark(region) {
  const { rows } = region.querySelector("table");
  const wide = region.scrollWidth > region.clientWidth + 1;
  region.toggleAttribute("data-wide", wide);
  if (rows.length === 0) return;
  const { left, right } = region.getBoundingClientRect();
  const [first, ...others] = [...rows[0].cells].map((cell) => cell.getBoundingClientRect());
  const cut = others.map((box) =>
    wide && box.width <= right - first.right && (box.left < first.right - 2 || box.right > right + 2));
  region.style.scrollPaddingLeft = wide ? `${first.right - left}px` : "";
  for (const row of rows) cut.forEach((isCut, i) => row.cells[i + 1]?.classList.toggle("cut", isCut));
}

export const markWideTables = () => document.querySelectorAll(".scroll").forEach(mark);

const main = document.querySelector("main");
main.addEventListener("scroll", ({ target }) => target.matches(".scroll") && mark(target), true);
main.addEventListener("toggle", markWideTables, true);
new ResizeObserver(() => requestAnimationFrame(markWideTables)).observe(main);
