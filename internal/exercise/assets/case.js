
const form = document.getElementById("case");
const byID = (id) => document.getElementById(id);

// A browser may deny a page its storage. The draft is then simply not kept.
function stored(key, value) {
  try {
    if (value === undefined) return JSON.parse(localStorage.getItem("diaglab " + key));
    localStorage.setItem("diaglab " + key, JSON.stringify(value));
  } catch {
    return null;
  }
}

function draft() {
  const data = new FormData(form);
  return { learner: data.get("learner")?.trim(), cause: data.getAll("cause"), evidence: data.getAll("evidence"), prediction: data.get("prediction") };
}

// handedIn is the last answer file that was saved: its name, and the draft that it holds.
let handedIn;

function keep() {
  if (form.elements.learner) stored("learner", draft().learner);
  if (!byID("evidence").hidden) stored(form.elements.case.value, { ...draft(), handedIn });
  showDraft();
}

function restore() {
  const kept = stored(form.elements.case.value);
  if (form.elements.learner) form.elements.learner.value = kept?.learner || stored("learner") || "";
  if (!kept) return;
  handedIn = kept.handedIn;
  form.elements.prediction.value = kept.prediction;
  for (const box of form.elements.cause) box.checked = kept.cause.includes(box.value);
  for (const box of form.elements.evidence) box.checked = kept.evidence.includes(box.value);
  showEvidence();
}

function showEvidence() {
  byID("evidence").hidden = false;
  byID("begin").hidden = true;
  showDraft();
}

function showDraft() {
  const links = [];
  for (const box of form.elements.evidence) {
    const hash = "#" + box.value;
    box.closest("li").classList.toggle("cited", box.checked);
    form.querySelector(`.track a[href="${hash}"]`)?.classList.toggle("cited", box.checked);
    if (box.checked) links.push(Object.assign(document.createElement("a"), { className: "ref", href: hash, textContent: box.value }));
  }
  byID("cited").replaceChildren(...links);
  const { cause } = draft();
  byID("chosen").textContent = cause.join(" and ") || "Choose a cause";
  form.elements.cause[0].setCustomValidity(cause.length ? "" : "Choose a cause.");
  if (!handedIn) return;
  const current = handedIn.draft === JSON.stringify(draft());
  byID("status").textContent = current ? `Hand in ${handedIn.name} from your downloads.` : "Your answer has changed. Save it again, and hand in the new file.";
}

async function takeHint({ detail: clicks }) {
  // The second half of a double click would buy a hint whose price was not yet read.
  if (clicks > 1) return;
  const button = byID("hint");
  button.disabled = true;
  try {
    const body = new URLSearchParams({ case: form.elements.case.value, stage: byID("hints").children.length + 1 });
    const reply = await fetch("/hint", { method: "POST", body, headers: { Accept: "application/json" } });
    if (reply.redirected) return location.reload();
    if (!reply.ok) throw new Error(await reply.text());
    const help = await reply.json();
    byID("hints").replaceChildren(...help.hints.map(({ text }) => Object.assign(document.createElement("li"), { textContent: text })));
    byID("hints").scrollIntoView({ block: "nearest" });
    byID("status").textContent = "";
    button.querySelector("span").textContent = help.next_cost;
    button.hidden = help.next_cost === 0;
  } catch (error) {
    byID("status").textContent = `No hint came (${error.message}). Asking again costs nothing more.`;
  } finally {
    button.disabled = false;
    button.focus();
  }
}

function saveAnswerFile() {
  const sheet = { format: Number(form.dataset.format), batch: form.dataset.batch, case: form.elements.case.value, saved: new Date(), ...draft() };
  const name = `${sheet.case}-${sheet.learner.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 40)}.answer.json`;
  const file = new Blob([JSON.stringify(sheet, null, 2) + "\n"], { type: "application/json" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name }).click();
  handedIn = { name, draft: JSON.stringify(draft()) };
  keep();
}

function submit(event) {
  byID("unproved").close();
  if (draft().evidence.length === 0 && event.submitter !== byID("anyway")) {
    event.preventDefault();
    byID("unproved").showModal();
  } else if (form.dataset.batch) {
    event.preventDefault();
    saveAnswerFile();
  }
}

// A service cannot be healthy and have a fault too.
function dropContraries(chosen) {
  for (const box of form.elements.cause) {
    if ((box.value === "healthy") !== (chosen.value === "healthy")) box.checked = false;
  }
}

// place is where the keyboard's focus was before it jumped to the causes.
let place;

function jump(from) {
  if (byID("answer").contains(from)) return (place ?? form.elements.evidence[0]).focus();
  place = from;
  (form.querySelector("[name=cause]:checked") ?? form.elements.cause[0]).focus();
}

function keydown(event) {
  if (event.key === "Escape" && byID("evidence").contains(event.target)) jump(event.target);
  // Enter on a box would hand in an answer that is half made, and a held Enter would press a button again and again.
  if (event.key === "Enter" && event.target.matches(event.repeat ? "input, button" : "[type=checkbox], [type=radio]")) event.preventDefault();
}

if (form) {
  restore();
  // Another tab of this case would otherwise overwrite what was done in this one.
  addEventListener("storage", restore);
  form.addEventListener("input", ({ target }) => {
    if (target.name === "cause" && target.checked) dropContraries(target);
    keep();
  });
  form.addEventListener("keydown", keydown);
  form.addEventListener("submit", submit);
  byID("begin").addEventListener("click", () => {
    showEvidence();
    keep();
    byID("evidence").focus({ preventScroll: true });
    byID("evidence").scrollIntoView();
  });
  byID("back").addEventListener("click", () => byID("unproved").close());
  byID("hint")?.addEventListener("click", takeHint);
}
