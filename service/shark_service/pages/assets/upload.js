// The form for a new job: a dry run shows how the file will be read, and nothing is stored until it starts.

import { act, request } from "./api.js";
import { Columns, SINGLE_ROLES } from "./columns.js";
import { followJob, hideProgress, showProgress } from "./progress.js";
import { clearRefusals, fieldNamedBy, Refusal, showRefusal } from "./refusals.js";
import { counted, element, visible } from "./text.js";

const EXAMPLE = "flows.csv";

export function setUpUpload(form) {
  const fileInput = form.elements.file;
  const reading = form.querySelector("#reading");
  const warnings = form.querySelector("#plan-warnings");
  const moreFields = form.querySelector("#more-fields");
  const columns = new Columns(form.querySelector("#columns"));
  let dryRun = new AbortController();
  let whyUnreadable; // the words in which the last dry run was refused

  /** Return the form as the API takes it, without the roles that were changed. */
  function fields() {
    const body = new FormData(form);
    for (const [name, value] of typedFields(moreFields.value)) body.append(name, value);
    return body;
  }

  function placeOf(refusal) {
    const isTyped = typedFields(moreFields.value).some(([name]) => refusal.names(name.replace(/\W/g, ".")));
    const typedPlace = isTyped ? moreFields.closest(".field") : undefined;
    const cause = fieldNamedBy(refusal, form) ?? typedPlace ?? columns.placeOf(refusal);
    return cause ?? form.querySelector(refusal.message === whyUnreadable ? "#file-field" : "#start-field");
  }

  async function preview() {
    dryRun.abort();
    dryRun = new AbortController();
    whyUnreadable = undefined;
    clearRefusals(form);
    form.querySelector("#plan").hidden = !fileInput.files.length;
    warnings.replaceChildren();
    reading.textContent = "";
    if (!fileInput.files.length) return;
    const name = visible(nameOf(fileInput.files));
    const body = fields();
    body.delete("series");
    body.delete("k");
    reading.textContent = `Reading ${name}…`;
    try {
      const plan = await request("POST", "/v1/jobs?dry_run=true", { body, signal: dryRun.signal });
      reading.textContent = `${name}: ${sizeOf(plan)}, read as ${plan.format}.`;
      warnings.append(...plan.warnings.map(({ message }) => element("p", "", message)));
      columns.show(plan);
    } catch (error) {
      if (error.name === "AbortError") return;
      if (!(error instanceof Refusal)) throw error;
      reading.textContent = "";
      whyUnreadable = error.message;
      if (!form.querySelector(".refusal")) showRefusal(error, placeOf(error)); // the job may be refused first
    }
  }

  function choose(files) {
    fileInput.files = files;
    columns.clear();
    preview();
  }

  async function start() {
    const body = fields();
    addRoles(body, columns.chosen());
    try {
      const job = await runJob(body);
      if (job?.error) throw new Refusal(job.error);
      if (job?.status === "succeeded") return location.assign(job.links.self);
      reading.textContent = "The job was canceled.";
      form.querySelector("#start").focus();
    } finally {
      hideProgress();
    }
  }

  fileInput.addEventListener("change", () => choose(fileInput.files));
  form.querySelector("#reader-options").addEventListener("change", preview);
  form.querySelector("#example").addEventListener("click", async () => choose(await exampleFiles()));
  // To leave an option starts a dry run, which would move the button away in the middle of the click.
  form.querySelector("#start").addEventListener("mousedown", (event) => event.preventDefault());
  acceptDrops(form.querySelector(".drop"), choose);
  act(form, start, placeOf);
  if (fileInput.files.length) preview(); // the browser has brought the form back
}

/** Resolve to the job when it has ended, or to nothing if its upload was canceled. */
async function runJob(body) {
  const upload = new AbortController();
  let isCanceled = false;
  let isSent = false;

  // Once all is sent the service may have recorded the job, and only its answer lets us cancel that.
  function cancel() {
    isCanceled = true;
    if (!isSent) upload.abort();
  }

  function onSent(share) {
    isSent = share === 1;
    showProgress("Sending the file", 100 * share, cancel);
  }

  onSent(0);
  document.querySelector("#progress button").focus();
  try {
    const job = await request("POST", "/v1/jobs", { body, onSent, signal: upload.signal });
    if (isCanceled) await request("POST", job.links.cancel);
    showProgress("Waiting for its turn", 0, cancel);
    return await followJob(job.links.self);
  } catch (error) {
    if (error.name !== "AbortError") throw error;
  }
}

/** A list goes as JSON, in which any name stays as it is. */
function addRoles(body, chosen) {
  for (const [field, pairs] of Map.groupBy(chosen, ([field]) => field)) {
    const names = pairs.map(([, column]) => column);
    if (SINGLE_ROLES.includes(field)) body.append(field, names[0]);
    else body.set(field, JSON.stringify([...body.getAll(field).flatMap(namesIn), ...names]));
  }
}

/** Return the names in a typed value, which is a JSON array or else one name. */
function namesIn(value) {
  try {
    return value.startsWith("[") ? JSON.parse(value) : [value];
  } catch {
    return [value];
  }
}

/** Return the name and the value in each line such as `window=1h`. */
function typedFields(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  return lines.map((line) => {
    const [name, ...rest] = line.split("=");
    const value = rest.length ? rest.join("=") : "?"; // a blank would be passed over, and not refused
    return [name.trim(), value.trim()];
  });
}

/** A file may be dropped anywhere on the page, where the browser would otherwise open it. */
function acceptDrops(zone, choose) {
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("ready", type === "dragover");
      if (type === "drop") choose(event.dataTransfer.files);
    });
  }
}

async function exampleFiles() {
  const transfer = new DataTransfer();
  transfer.items.add(new File([await request("GET", `/assets/${EXAMPLE}`, { asText: true })], EXAMPLE));
  return transfer.files;
}

function nameOf(files) {
  return files.length === 1 ? files[0].name : `${files[0].name} and ${files.length - 1} more`;
}

function sizeOf(plan) {
  const rows = `${plan.sampled ? "about " : ""}${counted(plan.rows, "row")}`;
  return `${rows} and ${counted(plan.columns.length, "column")}`;
}
