// The admin key, kept until the tab closes.

import { ask } from "./dialog.js";
import { field, h, notice } from "./dom.js";

const STORED_AS = "svmserve-key";
let asking = null;

export const currentKey = () => sessionStorage.getItem(STORED_AS);

/** Resolves to whether a key was given. Requests that are refused together share one dialog. */
export function askForKey(refusal) {
  asking ??= prompt(refusal).finally(() => (asking = null));
  return asking;
}

async function prompt(refusal) {
  const input = h("input", { type: "password", required: true, pattern: "[ -~]+", autocomplete: "off" });
  const given = await ask(
    "This service needs a key",
    "Continue",
    currentKey() && notice("error", refusal),
    field("Admin key", input, "One of SVMSERVE_ADMIN_KEYS. It is kept until you close this tab."),
  );
  if (given) sessionStorage.setItem(STORED_AS, input.value.trim());
  return given;
}
