// A refusal, shown in the API's words beside its cause.

import { element } from "./text.js";

export class Refusal extends Error {
  constructor({ detail, code, status, column }) {
    super(detail);
    Object.assign(this, { code, status, column });
  }

  static of(call) {
    const isProblem = call.getResponseHeader("Content-Type") === "application/problem+json";
    if (isProblem) return new Refusal(JSON.parse(call.responseText));
    const detail = `A proxy in front of the service answered ${call.status} ${call.statusText}.`;
    return new Refusal({ detail, status: call.status });
  }

  static unanswered() {
    return new Refusal({ detail: "The service did not answer. Check that it is running, and try again." });
  }

  /** Whether the same request may succeed in a moment. */
  get isPassing() {
    return !this.status || this.status === 429 || this.status >= 500;
  }

  /** Whether the words begin a sentence with this field's name, or quote it. */
  names(field) {
    return new RegExp(`(^|\\. )${field}( =|:| is )|\`${field}[\`=]|field '${field}'`).test(this.message);
  }
}

/** Add the refusal to `place`, and return the control at fault, or else the refusal's own element. */
export function showRefusal(refusal, place) {
  const box = element("p", "refusal", `${refusal.message} `);
  box.role = "alert";
  box.tabIndex = -1;
  if (refusal.code) box.append(element("code", "", refusal.code));
  if (refusal.code === "unauthorized" && place.id !== "sign-in") {
    const link = element("a", "", "Sign in again in a new tab");
    Object.assign(link, { href: "/", target: "_blank" });
    box.append(" ", link);
  }
  place.append(box);
  const details = place.closest("details");
  if (details) details.open = true;
  const control = place.matches(".field, #sign-in") && place.querySelector("input, select, textarea");
  if (!control) return box;
  control.ariaInvalid = "true";
  return control;
}

export function clearRefusals(form) {
  form.querySelectorAll(".refusal").forEach((box) => box.remove());
  form.querySelectorAll("[aria-invalid]").forEach((control) => control.removeAttribute("aria-invalid"));
}

/** Return the `.field` of the control that the refusal names, if the form has one. */
export function fieldNamedBy(refusal, form) {
  const controls = [...form.querySelectorAll(".field [name]")];
  return controls.find((control) => control.value && refusal.names(control.name))?.closest(".field");
}
