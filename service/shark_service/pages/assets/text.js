// Users' text, put on the page as text and with nothing hidden. It matches shark_engine/escapes.py.

const INVISIBLE = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;
const SHORT_ESCAPES = { "\t": "\\t", "\n": "\\n", "\r": "\\r" };

export function visible(text) {
  return text.replace(INVISIBLE, (character) => SHORT_ESCAPES[character] ?? escape(character.codePointAt(0)));
}

/** The same for a rule or a note, in which a line break stays one. */
export function visibleLines(text) {
  return text.split("\n").map(visible).join("\n");
}

/** Return text that was edited with its escapes, with the characters of the `original` put back. */
export function restored(edited, original) {
  const characters = [...new Set(original.match(INVISIBLE))].filter((character) => character !== "\n");
  return characters.reduce((text, character) => text.replaceAll(visible(character), character), edited);
}

function escape(codePoint) {
  const digits = codePoint.toString(16);
  if (codePoint <= 0xff) return `\\x${digits.padStart(2, "0")}`;
  if (codePoint <= 0xffff) return `\\u${digits.padStart(4, "0")}`;
  return `\\U${digits.padStart(8, "0")}`;
}

export function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: visible(text) });
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
