// A group's rule in the chosen language. It is fetched when it is opened.

import { act, request } from "./api.js";
import { clearRefusals, showRefusal } from "./refusals.js";
import { visibleLines } from "./text.js";

const LANGUAGE_SETTING = "shark.language";
const ESCAPES_SHOWN = "Invisible characters are shown as escapes. Only the button copies the exact rule.";

export function setUpRule(form) {
  const language = form.elements.language;
  const shown = form.querySelector("pre");
  const status = form.querySelector("[role=status]");
  const details = form.closest("details");
  let loading;

  async function load() {
    const own = request("GET", `${form.action}&${language.value}`, { asText: true });
    loading = own;
    clearRefusals(form);
    status.textContent = "";
    shown.hidden = true;
    const [outcome] = await Promise.allSettled([own]);
    if (loading !== own) return; // another language has been chosen since
    if (outcome.status === "rejected") return showRefusal(outcome.reason, form);
    shown.textContent = visibleLines(outcome.value);
    shown.hidden = false;
    if (shown.textContent !== outcome.value) status.textContent = ESCAPES_SHOWN;
  }

  details.addEventListener("toggle", () => {
    if (!details.open) return;
    language.value = localStorage.getItem(LANGUAGE_SETTING) ?? language.value;
    load();
  });
  // A rule's title and level follow the name and the verdict.
  form.closest("article").addEventListener("marked", () => details.open && load());
  language.addEventListener("change", () => {
    localStorage.setItem(LANGUAGE_SETTING, language.value);
    load();
  });
  act(form, async (button) => {
    const isCopied = copy(await loading);
    button?.focus();
    status.textContent = isCopied ? "Copied." : "The browser did not allow copying.";
  });
}

/** Return whether the text is now on the clipboard. `navigator.clipboard` is absent over plain HTTP. */
function copy(text) {
  const supply = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", supply);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", supply);
  return isCopied;
}
