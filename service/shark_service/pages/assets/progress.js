// The bar that follows an upload and its job, with the button that cancels them.

import { act, request } from "./api.js";

/** The least time from one request to the next. The service itself holds each for as long. */
const PAUSE_MILLISECONDS = 1000;
const UNANSWERED = "The service is not answering. The job is kept, and this page keeps asking.";

const box = document.querySelector("#progress");
let cancel = () => {};
if (box) act(box, () => cancel());

export function showProgress(words, percent, onCancel) {
  box.hidden = false;
  box.querySelector("progress").value = percent;
  const status = box.querySelector("[role=status]");
  if (status.textContent !== words) status.textContent = words; // a screen reader says each change
  cancel = onCancel;
}

export function hideProgress() {
  box.hidden = true;
}

/** Resolve to the job when it has ended. The service may restart meanwhile. */
export async function followJob(url) {
  const cancelJob = () => request("POST", `${url}/cancel`);
  let percent = box.querySelector("progress").value;
  cancel = cancelJob;
  for (;;) {
    const pause = new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
    try {
      const job = await request("GET", url, { headers: { Prefer: "wait=1" } });
      if (job.done) return job;
      percent = job.progress.percent;
      const words = job.status === "queued" ? "Waiting for its turn" : `Running: ${job.progress.stage}`;
      showProgress(words, percent, cancelJob);
    } catch (refusal) {
      if (!refusal.isPassing) throw refusal;
      showProgress(UNANSWERED, percent, cancelJob);
    }
    await pause;
  }
}
