"use strict";

// Opens whatever hides the target of a link, and moves the keyboard's focus there.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  const list = target.closest(".observations");
  if (list && target.closest("[hidden]")) filter(list, "");
  for (let node = target; node; node = node.parentElement) {
    if (node.localName === "details") node.open = true;
  }
  if (!list) return;
  target.querySelector(":scope > details")?.setAttribute("open", "");
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView({ block: "start" });
}

function filter(list, topic) {
  for (const button of list.querySelectorAll(".filters button")) {
    button.setAttribute("aria-pressed", button.value === topic);
  }
  for (const entry of list.querySelectorAll("[data-topic]")) {
    entry.hidden = topic !== "" && entry.dataset.topic !== topic;
  }
  for (const step of list.querySelectorAll("section")) {
    step.hidden = !step.querySelector("[data-topic]:not([hidden])");
  }
}

for (const list of document.querySelectorAll(".observations")) {
  const filters = list.querySelector(".filters");
  filters.hidden = false;
  filters.addEventListener("click", ({ target }) => {
    if (target.localName === "button") filter(list, target.value);
  });
}

// A second click on the same link changes no hash.
addEventListener("click", ({ target }) => {
  const hash = target.closest("a[href^='#']")?.getAttribute("href");
  if (hash === location.hash) reveal(hash);
});
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
