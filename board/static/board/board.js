// Moving and ordering cards by mouse, touch and keyboard. A move can start an agent, so only a drop
// sends it.

import { api } from "../kandev/api.js";
import { tell } from "../kandev/dialogs.js";
import { hold, refresh } from "../kandev/live.js";

const announcer = document.getElementById("announcer");
const announce = (text) => (announcer.textContent = text);
const columnOf = (element) => element.closest(".column");
const cardsIn = (column) => [...column.querySelectorAll(".card")];
const placeOf = (card) => ({ column: columnOf(card), index: cardsIn(columnOf(card)).indexOf(card) });
const isAt = (card, { column, index }) => cardsIn(column)[index] === card;
const inWords = ({ column, index }) => `${column.dataset.name}, place ${index + 1} of ${cardsIn(column).length}`;

function put(card, { column, index }) {
  const others = cardsIn(column).filter((other) => other !== card);
  column.querySelector(".cards").insertBefore(card, others[Math.max(index, 0)] ?? null);
}

// Ways to name a card's place, best first, since a neighbour may have left while it was in the hand.
function spotsOf({ column, index }) {
  const ids = cardsIn(column).map((card) => Number(card.dataset.id));
  const spots = [1, 2].flatMap((away) => [{ before: ids[index + away] }, { below: ids[index - away] }]);
  return spots.filter(({ before, below }) => before ?? below);
}

async function sendMove(id, move, [spot, ...others]) {
  try {
    return await api("POST", `cards/${id}/move/`, { ...move, ...spot });
  } catch (refusal) {
    if (refusal.code !== "stale_position" || !others.length) throw refusal;
    return sendMove(id, move, others);
  }
}

let lastDrop = Promise.resolve(); // drops are sent in turn, since one may name the card of another

function drop(card, origin, letGo) {
  if (isAt(card, origin)) return letGo();
  const place = placeOf(card), isReorder = place.column === origin.column;
  const { id, unlanded } = card.dataset, { step, name } = place.column.dataset;
  const spots = isReorder ? spotsOf(place) : [...spotsOf(place), {}];
  const done = `Moved to ${isReorder ? inWords(place) : name}.`;
  lastDrop = lastDrop.then(async () => {
    try {
      const moved = await sendMove(id, { step, from_step: origin.column.dataset.step }, spots);
      announce(done);
      const looksLanded = !isReorder && moved.stage === "done" && unlanded !== undefined;
      tell(looksLanded ? `#${id} is in ${name}, but its change has not landed. To land it, open the card.` : "", "warning");
    } catch (refusal) {
      tell(refusal.message);
    }
    letGo();
  });
}

function makeDraggable() {
  for (const list of document.querySelectorAll("[data-movable] .cards")) {
    if (Sortable.get(list)) continue;
    let origin, letGo;
    new Sortable(list, {
      group: { name: "cards", put: (to, from) => to === from || "open" in columnOf(to.el).dataset },
      draggable: ".card",
      animation: 120,
      forceFallback: true,
      fallbackOnBody: true,
      fallbackTolerance: 4,
      delay: 180, // so that a swipe still scrolls
      delayOnTouchOnly: true,
      touchStartThreshold: 6,
      onStart: ({ item }) => {
        if (held) cancel();
        origin = placeOf(item);
        letGo = hold();
      },
      onEnd: ({ item }) => drop(item, origin, letGo),
    });
  }
}

// The card that was picked up by its grip.
let held = null;

const takesHeld = (column) => "open" in column.dataset || column === held.origin.column;

function pickUp(grip) {
  const card = grip.closest(".card");
  held = { card, grip, origin: placeOf(card), letGo: hold() };
  grip.ariaPressed = "true";
  grip.focus();
  announce("Picked up. The arrow keys move it, Enter drops it, and Escape cancels.");
}

function carryTo(place) {
  put(held.card, place);
  held.grip.focus({ preventScroll: true });
  held.card.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function putDown() {
  const { card, grip, origin, letGo } = held;
  held = null;
  grip.ariaPressed = "false";
  drop(card, origin, letGo);
}

function cancel() {
  if (!isAt(held.card, held.origin)) {
    const hadFocus = document.activeElement === held.grip;
    put(held.card, held.origin);
    if (hadFocus) held.grip.focus();
  }
  putDown();
  announce("Not moved.");
}

function indexAt(column, y) {
  const isAbove = (card) => card.getBoundingClientRect().y + card.offsetHeight / 2 < y;
  return cardsIn(column).filter((card) => card !== held.card && isAbove(card)).length;
}

// To move a card without dragging, click its grip and then its new place.
document.addEventListener("click", (event) => {
  const grip = event.target.closest(".grip"), column = columnOf(event.target);
  if (!held) return grip && pickUp(grip);
  event.preventDefault();
  if (!column || !takesHeld(column)) return cancel();
  if (grip !== held.grip) carryTo({ column, index: indexAt(column, event.clientY) });
  putDown();
});

document.addEventListener("keydown", (event) => {
  if (!held) return;
  if (event.key === "Escape" || event.key === "Tab") return cancel();
  const { column, index } = placeOf(held.card);
  const columns = [...document.querySelectorAll(".column")].filter(takesHeld);
  const beside = (way) => {
    const next = columns[columns.indexOf(column) + way];
    if (!next) return { column, index };
    return next === held.origin.column ? held.origin : { column: next, index: 0 };
  };
  const place = {
    ArrowLeft: beside(-1),
    ArrowRight: beside(1),
    ArrowUp: { column, index: index - 1 },
    ArrowDown: { column, index: index + 1 },
    Home: { column, index: 0 },
    End: { column, index: Infinity },
  }[event.key];
  if (!place) return;
  event.preventDefault();
  carryTo(place);
  announce(inWords(placeOf(held.card)));
});

// Cancel the move when a field gets focus, so that the arrow keys move the caret again.
document.addEventListener("focusin", ({ target }) => held && target.matches("input, textarea, select") && cancel());

// Following the link would lose the reader's place. The keyboard carries on from the last card.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-more]");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  cardsIn(columnOf(link)).at(-1).querySelector(".title").focus({ preventScroll: true });
  history.replaceState(null, "", link.href);
  refresh({ force: true });
});

document.addEventListener("htmx:afterSettle", makeDraggable);
makeDraggable();
