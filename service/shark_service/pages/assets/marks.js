// A group's name, note and verdict, set in place. Each change can be undone until the page is left.

import { act, request } from "./api.js";
import { fieldNamedBy } from "./refusals.js";
import { restored, visible, visibleLines } from "./text.js";

const TEXT_FIELDS = ["name", "note"];

export function setUpMarks(form) {
  const status = form.querySelector("[role=status]");
  const undoButton = form.elements.undo;
  const undoings = []; // for each change, the values that it replaced
  let marks = JSON.parse(form.dataset.marks);

  /** Return only what was changed, so that a colleague's other changes stay. */
  function changesBy(button) {
    const changes = {};
    for (const field of TEXT_FIELDS) {
      const control = form.elements[field];
      if (control.value === control.defaultValue) continue;
      changes[field] = restored(control.value, marks[field] ?? "");
    }
    if (button?.name === "verdict") changes.verdict = button.value || null;
    return changes;
  }

  function typedIn(changes) {
    return Object.fromEntries(Object.keys(changes).map((field) => [field, form.elements[field].value]));
  }

  async function send(changes, sent = typedIn(changes)) {
    marks = await request("PATCH", form.action, { json: changes });
    show(form, marks, sent);
    form.dispatchEvent(new Event("marked", { bubbles: true }));
    showNextUnjudged();
  }

  async function save(button) {
    const changes = changesBy(button);
    const sent = typedIn(changes);
    const shownVerdict = marks.verdict;
    const present = (await presentMarks(form.action)) ?? marks;
    await send(changes, sent);
    const fields = Object.keys(changes);
    if (fields.length) undoings.push(Object.fromEntries(fields.map((field) => [field, present[field]])));
    status.textContent = changes.verdict ? `Saved as ${changes.verdict}.` : "Saved.";
    if (present.verdict && present.verdict !== shownVerdict && present.verdict !== marks.verdict) {
      status.textContent += ` It replaced ${present.verdict}, which somebody else had just given.`;
    }
  }

  async function undo() {
    await send(undoings.at(-1));
    undoings.pop();
    status.textContent = "Undone.";
  }

  async function submit(button) {
    status.textContent = "";
    await (button === undoButton ? undo() : save(button));
    undoButton.hidden = !undoings.length;
    if (button?.hidden) form.querySelector("[name=verdict]").focus(); // or the keyboard would lose its place
  }

  act(form, submit, (refusal) => fieldNamedBy(refusal, form) ?? form);
}

/** Resolve to a group as its series has it now, since a colleague may have changed it. */
async function presentMarks(groupUrl) {
  const [, listUrl, key] = groupUrl.match(/(.*)\/(.*)/);
  return (await request("GET", listUrl)).find((group) => group.key === key);
}

/** Keep the queue's link to the first finding without a verdict, which also counts them. */
export function showNextUnjudged() {
  const link = document.querySelector("#next-unjudged");
  if (!link) return;
  const unjudged = document.querySelectorAll("article[id^='n-'][data-verdict='']");
  link.hidden = !unjudged.length;
  link.textContent = `${unjudged.length} left to judge`;
  link.href = `#${unjudged[0]?.id ?? ""}`;
}

/** Show the saved marks. A field that has been typed in since it was `sent` keeps its text. */
function show(form, marks, sent) {
  const card = form.closest("article");
  const texts = { name: visible(marks.name ?? ""), note: visibleLines(marks.note ?? "") };
  card.dataset.verdict = marks.verdict ?? "";
  card.querySelector(".verdict").textContent = marks.verdict ?? "";
  card.querySelector(".name").textContent = texts.name;
  card.querySelector(".remark").textContent = texts.note;
  for (const field of TEXT_FIELDS) {
    const control = form.elements[field];
    const hasUnsentText = control.value !== (sent[field] ?? control.defaultValue);
    control.defaultValue = texts[field];
    if (!hasUnsentText) control.value = texts[field];
  }
  for (const button of form.querySelectorAll("[name=verdict]")) {
    if (button.value) button.ariaPressed = String(button.value === marks.verdict);
    else button.hidden = !marks.verdict;
  }
}
