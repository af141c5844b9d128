// The table of a file's columns, in which their roles can be changed.

import { element, visible } from "./text.js";

const ROLES = { feature: "Feature", ignored: "Ignored", id: "The row's id", label: "Known classes" };

/** These take one column. The other roles take a list. */
export const SINGLE_ROLES = ["id_column", "label_column"];

export class Columns {
  #section;
  #selects = new Map(); // by column

  constructor(section) {
    this.#section = section;
  }

  /** Show the columns of a dry run. A column that was there before keeps the role that was chosen for it. */
  show(plan) {
    const chosen = new Map(this.chosen().map(([field, column]) => [column, field]));
    this.clear();
    for (const column of plan.columns) {
      const row = this.#row(column, plan.examples[column.name] ?? []);
      row.querySelector("select").value = chosen.get(column.name) ?? "";
      this.#section.querySelector("tbody").append(row);
    }
    this.#section.hidden = false;
  }

  clear() {
    this.#selects.clear();
    this.#section.querySelector("tbody").replaceChildren();
    this.#section.hidden = true;
  }

  /** Return a job field and a column's name for each role that was changed. */
  chosen() {
    const changed = [...this.#selects].filter(([, select]) => select.value);
    return changed.map(([column, select]) => [select.value, column]);
  }

  /** Return the cell with the role that a refusal is about, if any. */
  placeOf(refusal) {
    const [, named] = this.chosen().findLast(([field]) => refusal.names(field)) ?? [];
    return (this.#selects.get(refusal.column) ?? this.#selects.get(named))?.closest(".field");
  }

  #row(column, examples) {
    const row = document.querySelector("#column-row").content.cloneNode(true);
    row.querySelector("b").textContent = visible(column.name);
    row.querySelector("small").textContent = column.kind.replaceAll("_", " ");
    row.querySelector(".reason").textContent = visible(column.reason);
    row.querySelector(".examples").append(...examples.map((cell) => element("span", "odd", cell)));
    const select = row.querySelector("select");
    select.ariaLabel = `Role of ${visible(column.name)}`;
    select.options[0].textContent = `${ROLES[column.role]}, as detected`;
    select.addEventListener("change", () => this.#takeFromOthers(select));
    this.#selects.set(column.name, select);
    return row;
  }

  #takeFromOthers(select) {
    if (!SINGLE_ROLES.includes(select.value)) return;
    for (const other of this.#selects.values()) {
      if (other !== select && other.value === select.value) other.value = "";
    }
  }
}
