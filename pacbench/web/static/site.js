// Copy buttons, labels, what was open, the site's own address if the build lacked it, and sorting games.

import { clamp, copy, element } from "./text.js";

function showSnippet(note) {
  const { snippet, ownAddress } = note.dataset;
  note.replaceWith(element("pre", "", snippet.replaceAll(ownAddress, new URL(".", location).href)));
}

function addCopyButton(block) {
  const button = element("button", "copy", "Copy");
  button.onclick = () => copy(block.textContent, button);
  block.before(button);
}

// Without this script, the sentence opens in the middle of the screen.
function openMeaningBeside(label) {
  label.onclick = (event) => {
    event.preventDefault();
    const [meaning, place] = [label.popoverTargetElement, label.getBoundingClientRect()];
    const wasHere = meaning.matches(":popover-open") && meaning.openedBy === label;
    meaning.openedBy = label;
    meaning.togglePopover(!wasHere);
    const { offsetWidth: width, offsetHeight: height } = meaning;
    const left = clamp(place.left, 12, document.documentElement.clientWidth - width - 12);
    const top = place.bottom + height + 12 < innerHeight ? place.bottom + 6 : place.top - height - 6;
    const inset = `${top + scrollY}px auto auto ${left + scrollX}px`;
    Object.assign(meaning.style, { position: "absolute", margin: 0, inset });
  };
}

// An open sentence would cover the control that Tab has reached, and an open list the ranking.
function closeWhatIsLeft({ target, key }) {
  for (const meaning of document.querySelectorAll(".meaning:popover-open")) {
    if (meaning.openedBy !== target && !meaning.contains(target)) meaning.hidePopover();
  }
  const chooser = document.querySelector(".chooser[open]");
  if (chooser && (key === "Escape" || !chooser.contains(target))) chooser.open = false;
  if (chooser && key === "Escape") chooser.querySelector("summary").focus();
}

function keepOpenForTheWayBack(details, number) {
  const key = `open ${location.pathname} ${number}`;
  details.open = sessionStorage.getItem(key) === "true";
  details.ontoggle = () => sessionStorage.setItem(key, details.open);
}

// The order and the row are kept in the address and in this tab, for the way back from a game.
function makeSortable(table) {
  const [headings, body] = [[...table.querySelectorAll("th:has(button)")], table.tBodies[0]];
  const key = `order ${location.pathname}`;
  const valueIn = (row, column) => Number(row.cells[column].textContent.replace(/\D/g, ""));

  function sortBy(column, sign) {
    for (const heading of headings) heading.ariaSort = null;
    headings[column].ariaSort = sign > 0 ? "ascending" : "descending";
    const by = (place) => (one, other) => valueIn(one, place) - valueIn(other, place);
    body.append(...[...body.rows].sort(by(0)).sort((one, other) => sign * by(column)(one, other)));
  }

  headings.forEach((heading, column) => (heading.firstChild.onclick = () => {
    const order = [column, heading.ariaSort === "descending" ? 1 : -1];
    sortBy(...order);
    sessionStorage.setItem(key, JSON.stringify(order));
  }));
  body.onclick = ({ target }) => target.matches("a") && history.replaceState(null, "", `#${target.closest("tr").id}`);
  sortBy(...(JSON.parse(sessionStorage.getItem(key)) ?? [0, 1]));
  addEventListener("pageshow", () => {
    const row = [...body.rows].find(({ id }) => `#${id}` === location.hash);
    row?.scrollIntoView({ block: "center" });
    row?.querySelector("a").focus({ preventScroll: true });
  });
}

if (location.protocol.startsWith("http")) document.querySelectorAll("[data-snippet]").forEach(showSnippet);
document.querySelectorAll("pre").forEach(addCopyButton);
document.querySelectorAll("[popovertarget]").forEach(openMeaningBeside);
document.querySelectorAll("details:not(.chooser)").forEach(keepOpenForTheWayBack);
for (const event of ["focusin", "click", "keydown"]) addEventListener(event, closeWhatIsLeft);
document.querySelectorAll(".games table").forEach(makeSortable);
