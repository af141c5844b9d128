// Calls to the public API, and what happens when it refuses one.

import { clearRefusals, Refusal, showRefusal } from "./refusals.js";

/**
 * Resolve to the answer's JSON, or with `asText` to its text. Reject with a Refusal, or with the reason
 * of the `signal`. This is not `fetch`, since that cannot say how much of an upload has been sent.
 */
export function request(method, url, { body, json, headers = {}, signal, onSent, asText } = {}) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open(method, url);
    call.setRequestHeader("Shark-Page", "1"); // without it, the session's cookie allows only reading
    if (json) call.setRequestHeader("Content-Type", "application/json");
    for (const [name, value] of Object.entries(headers)) call.setRequestHeader(name, value);
    if (onSent) call.upload.onprogress = (event) => onSent(event.loaded / event.total);
    signal?.addEventListener("abort", () => call.abort());
    call.onabort = () => reject(signal?.reason ?? Refusal.unanswered());
    call.onerror = () => reject(Refusal.unanswered());
    call.onload = () => {
      if (call.status >= 400) reject(Refusal.of(call));
      else resolve(asText || !call.responseText ? call.responseText : JSON.parse(call.responseText));
    };
    call.send(json ? JSON.stringify(json) : body);
  });
}

/**
 * Run `action(button)` in place of submitting the form, and show any refusal. While one runs, another button
 * waits its turn, and a second press of the same one is ignored.
 */
export function act(form, action, placeOf = () => form) {
  const pressed = new Map(); // by button, the promise of its run
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const button = event.submitter;
    if (pressed.has(button)) return;
    const turn = Promise.allSettled(pressed.values());
    pressed.set(button, turn.then(() => run(button)));
  });

  async function run(button) {
    clearRefusals(form);
    try {
      await action(button);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      clearRefusals(form); // a dry run may have been refused meanwhile
      showRefusal(error, placeOf(error)).focus();
    } finally {
      pressed.delete(button);
    }
  }
}
