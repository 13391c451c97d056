const HUES = [48, 190, 320, 120, 20, 260];
const all = (selector) => [...document.querySelectorAll(selector)];
// From the selector of what was clicked to the hue and the elements that it lights.
const chosen = new Map();
let turn = 0;

function paint() {
  all(".lit").forEach((element) => element.classList.remove("lit"));
  for (const { hue, elements } of chosen.values()) {
    for (const element of elements) {
      element.classList.add("lit");
      element.style.setProperty("--hue", hue);
    }
  }
}

// A value also lights the source line that defines it, in the columns that know nothing of the value.
function definingLines(terms, uses) {
  const defining = uses.filter((use) => use.matches("b:first-of-type") && !use.previousSibling.data?.trim());
  const lines = new Set(defining.map((use) => use.parentElement.dataset.line));
  lines.delete("0");
  return [...lines].flatMap((line) => all(`details:not([data-terms="${terms}"]) [data-line="${line}"]`));
}

document.querySelector("main").addEventListener("click", (event) => {
  const clicked = event.target.closest('[data-term], [data-line]:not([data-line="0"])');
  if (!clicked || !getSelection().isCollapsed) return;
  const { term, line } = clicked.dataset;
  const terms = clicked.closest("details").dataset.terms;
  const selector = term ? `[data-terms="${terms}"] [data-term="${CSS.escape(term)}"]` : `[data-line="${line}"]`;
  if (!chosen.delete(selector)) {
    const elements = all(selector);
    chosen.set(selector, { hue: HUES[turn++ % HUES.length], elements: elements.concat(definingLines(terms, elements)) });
  }
  paint();
});

for (const [id, open] of [["open", true], ["close", false]]) {
  document.getElementById(id).onclick = () => all("details").forEach((column) => (column.open = open));
}
document.getElementById("clear").onclick = () => {
  chosen.clear();
  paint();
};
