
const form = document.getElementById("case");
const byID = (id) => document.getElementById(id);

// A browser may deny a page its storage. The draft is then simply not kept.
function stored(key, value) {
  try {
    if (value === undefined) return JSON.parse(sessionStorage.getItem(key));
    sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    return null;
  }
}

function draft() {
  const data = new FormData(form);
  return { learner: data.get("learner")?.trim(), cause: data.get("cause"), evidence: data.getAll("evidence"), prediction: data.get("prediction") };
}

function restore({ learner, cause, evidence, prediction }) {
  form.elements.prediction.value = prediction;
  form.elements.cause.value = cause;
  if (learner) form.elements.learner.value = learner;
  for (const box of form.elements.evidence) box.checked = evidence.includes(box.value);
}

function showEvidence() {
  byID("evidence").hidden = false;
  byID("begin").hidden = true;
}

function showCitations() {
  const links = [];
  for (const box of form.elements.evidence) {
    const hash = "#" + box.value;
    box.closest("li").classList.toggle("cited", box.checked);
    form.querySelector(`.track a[href="${hash}"]`)?.classList.toggle("cited", box.checked);
    if (box.checked) links.push(Object.assign(document.createElement("a"), { className: "ref", href: hash, textContent: box.value }));
  }
  byID("cited").replaceChildren(...links);
}

async function takeHint() {
  const button = byID("hint");
  button.disabled = true;
  try {
    const reply = await fetch("/hint", { method: "POST", body: new URLSearchParams({ case: form.elements.case.value }) });
    if (reply.redirected) return location.assign("/");
    if (!reply.ok) throw new Error(await reply.text());
    const help = await reply.json();
    byID("hints").replaceChildren(...help.hints.map(({ text }) => Object.assign(document.createElement("li"), { textContent: text })));
    button.querySelector("span").textContent = help.next_cost;
    button.hidden = help.next_cost === 0;
  } catch (error) {
    byID("status").textContent = "No hint came: " + error.message;
  } finally {
    button.disabled = false;
    button.focus();
  }
}

function saveAnswerFile(event) {
  event.preventDefault();
  const sheet = { format: Number(form.dataset.format), batch: form.dataset.batch, case: form.elements.case.value, saved: new Date(), ...draft() };
  const name = `${sheet.case}-${sheet.learner.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 40)}.answer.json`;
  const file = new Blob([JSON.stringify(sheet, null, 2) + "\n"], { type: "application/json" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name }).click();
  byID("status").textContent = `Hand in ${name} from your downloads.`;
}

if (form) {
  const key = "diaglab " + form.elements.case.value;
  const kept = stored(key);
  if (kept) {
    restore(kept);
    showEvidence();
    showCitations();
  }
  byID("begin").addEventListener("click", () => {
    showEvidence();
    stored(key, draft());
    const first = byID("timeline") ?? byID("observations");
    first.focus({ preventScroll: true });
    first.scrollIntoView();
  });
  form.addEventListener("change", () => {
    showCitations();
    stored(key, draft());
  });
  // Enter on a box or a choice would hand in an answer that is half made.
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("[type=checkbox], [type=radio]")) event.preventDefault();
  });
  byID("hint")?.addEventListener("click", takeHint);
  if (form.dataset.batch) form.addEventListener("submit", saveAnswerFile);
}
