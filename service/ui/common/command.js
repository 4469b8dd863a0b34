// A shell command, with a button that copies it.

import { h } from "./dom.js";

export function command(text) {
  const code = h("pre", { tabindex: 0 }, text);
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(code);
    await navigator.clipboard.writeText(text);
    target.textContent = "Copied";
  };
  // Browsers lend the clipboard only to HTTPS and localhost.
  return h(
    "div.command",
    code,
    navigator.clipboard && h("button.small", { type: "button", onclick: copy }, "Copy"),
  );
}
