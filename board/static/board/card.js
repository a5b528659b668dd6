// A card's page: it keeps the end of the conversation in view.

import "./drafts.js";

const NEAR_THE_END = 80; // pixels

const conversationEnd = () => document.getElementById("card-main").getBoundingClientRect().bottom;
// A proposal or a change is what the reader came for, and it stands above the conversation.
const panel = () => document.querySelector("#proposal, .coding, #made");

function showEnd() {
  const hidden = conversationEnd() - innerHeight;
  if (hidden > 0) scrollBy(0, hidden + 16);
}

function isReadingTheEnd() {
  const isPanelInView = panel()?.getBoundingClientRect().bottom > 0;
  return !isPanelInView && conversationEnd() > 0 && conversationEnd() < innerHeight + NEAR_THE_END;
}

let beforeUpdate = null;
let wasAtTheProposal = false;

const isInView = (element) => element?.getBoundingClientRect().bottom > 0 && element.getBoundingClientRect().top < innerHeight;

document.addEventListener("htmx:beforeSwap", ({ target }) => {
  if (target.id !== "live") return;
  beforeUpdate = isReadingTheEnd() && { panel: panel(), end: conversationEnd() };
  wasAtTheProposal = isInView(document.getElementById("proposal"));
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id !== "live") return;
  // A proposal is several screens long on a phone. What takes its place would be far above the view.
  if (wasAtTheProposal && !document.getElementById("proposal")) scrollTo(0, 0);
  if (!beforeUpdate) return;
  const isNewPanel = panel() && panel() !== beforeUpdate.panel;
  if (isNewPanel) panel().scrollIntoView({ block: "nearest" });
  else if (conversationEnd() > beforeUpdate.end) showEnd();
});

const isFreshVisit = performance.getEntriesByType("navigation")[0]?.type === "navigate";
if (isFreshVisit && !location.hash && !location.search && !panel() && document.querySelector(".message")) showEnd();
