// Gives each form of the page its behaviour.

import { act, request } from "./api.js";
import { setUpMarks, showNextUnjudged } from "./marks.js";
import { followJob } from "./progress.js";
import { setUpRule } from "./rules.js";
import { setUpUpload } from "./upload.js";

const BEHAVIOURS = {
  "#upload": setUpUpload,
  "#progress[data-job]": waitForJob,
  ".marks": setUpMarks,
  "#next-unjudged": showNextUnjudged,
  ".rule-text": setUpRule,
  ".open-cluster": setUpOpening,
  "#sign-in": setUpSignIn,
  "#sign-out": setUpSignOut,
};

async function waitForJob(form) {
  // If the job is gone or the session has ended, the page that loads says so.
  await followJob(form.dataset.job).catch(() => {});
  location.reload();
}

function setUpOpening(form) {
  act(form, async () => {
    const job = await request("POST", form.action, { body: new FormData(form) });
    location.assign(job.links.self);
  });
}

function setUpSignIn(form) {
  act(form, async () => {
    // A header cannot hold every character, and a key with such a one is wrong in any case.
    const key = form.querySelector("input").value.replace(/[^ -\xff]/g, "?");
    await request("POST", "/v1/session", { headers: { Authorization: `Bearer ${key}` } });
    location.reload();
  });
}

function setUpSignOut(form) {
  act(form, async () => {
    await request("DELETE", "/v1/session").catch((refusal) => {
      if (refusal.code !== "unauthorized") throw refusal;
    });
    location.assign("/");
  });
}

for (const [selector, setUp] of Object.entries(BEHAVIOURS)) {
  document.querySelectorAll(selector).forEach((form) => setUp(form));
}
