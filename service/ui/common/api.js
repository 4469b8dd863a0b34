// Requests to the public API.

import { askForKey, currentKey } from "./key.js";

/** Relative to these pages, so that they work under any root path. */
export const address = (path) => new URL(`..${path}`, location.href).href;

export const get = async (path) => (await request("GET", path)).json();
export const post = async (path, body = {}) => (await request("POST", path, body)).json();
export const put = async (path, body) => (await request("PUT", path, body)).json();

/** Throws an Error with the API's message and `code`. Asks for the key if the service wants one. */
export async function request(method, path, body) {
  const key = currentKey();
  const response = await fetch(address(path), {
    method,
    headers: key ? { Authorization: `Bearer ${key}` } : {},
    body: body instanceof FormData ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Error("The service cannot be reached.");
  });
  if (response.ok) return response;
  const { error, code } = await response
    .json()
    .catch(() => ({ error: `The answer was ${response.status}.` }));
  const wantsKey = code === "unauthorized" || code === "forbidden";
  if (wantsKey && (key !== currentKey() || (await askForKey(error)))) return request(method, path, body);
  throw Object.assign(new Error(error), { code });
}

/** A command that does the same as `post`. It names the key by a variable, so that it is safe to share. */
export function curl(path, body) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const key = currentKey() ? ['-H "Authorization: Bearer $SVMSERVE_KEY"'] : [];
  return [`curl ${quoted(address(path))}`, ...key, `-d ${quoted(JSON.stringify(body))}`].join(" \\\n  ");
}
