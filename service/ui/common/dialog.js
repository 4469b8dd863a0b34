// Modal dialogs.

import { h } from "./dom.js";

export function openDialog(title, ...body) {
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, h("h2", title), body);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function closeButton(text) {
  return h("button", { type: "button", onclick: ({ target }) => target.closest("dialog").close() }, text);
}

/** Resolves to whether the visitor pressed the button `action`. */
export function ask(title, action, ...body) {
  const buttons = h("div.row.end", closeButton("Cancel"), h("button.primary", { value: "yes" }, action));
  const dialog = openDialog(title, h("form.stack", { method: "dialog" }, body, buttons));
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")),
  );
}
