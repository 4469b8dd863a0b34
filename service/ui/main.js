// Shows the page that the address names: #/section/argument/…

import { h, notice } from "./common/dom.js";
import { jobPage, jobsPage } from "./console/jobs.js";
import { modelPage } from "./console/model.js";
import { modelsPage } from "./console/models.js";
import { trainPage } from "./console/train.js";
import { playgroundPage } from "./playground/page.js";

// A page takes a signal, which aborts when the visitor leaves it, and the rest of the address.
const PAGES = new Map([
  ["playground", playgroundPage],
  ["train", trainPage],
  ["jobs", (signal, id) => (id ? jobPage(signal, id) : jobsPage(signal))],
  ["models", (signal, ...rest) => (rest[0] ? modelPage(signal, ...rest) : modelsPage())],
]);

const main = document.querySelector("main");
let visit;

async function show() {
  const isFirst = !visit;
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const [asked, ...rest] = location.hash.split("/").slice(1);
  const section = PAGES.has(asked) ? asked : "playground";
  for (const link of document.querySelectorAll(".masthead nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · svmserve`;
  }
  let page;
  try {
    page = await PAGES.get(section)(signal, ...rest);
  } catch (error) {
    page = h("div.page", notice("error", error.message), h("p", h("button", { onclick: show }, "Try again")));
  }
  if (signal.aborted) return;
  main.replaceChildren(page);
  if (!isFirst) main.focus({ preventScroll: true });
}

addEventListener("hashchange", show);
show();
