// Building elements. Strings only ever become text nodes or attribute values, never markup.

/** h("button.primary", { onclick }, "Save"). Children may be nested in arrays; null and false are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
  return element;
}

const isShown = (value) => value != null && value !== false;

/** A link within these pages. */
export const route = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

export const card = (title, ...body) => h("section.card", h("h2", title), body);

export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", hint));

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);

export const notice = (tone, ...body) => h(`p.notice.${tone}`, { role: tone === "error" && "alert" }, body);

export function heading(title, subtitle, ...actions) {
  return h("header.heading", h("div", h("h1", title), h("p", subtitle)), h("div.row", actions));
}

/** `options` are [value, text] pairs. */
export function select(attributes, options, chosen) {
  const items = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", attributes, items);
}

/** Radio buttons that look like one control. */
export function segmented(name, options, chosen, onchange) {
  const items = options.map(([value, ...text]) => {
    const input = h("input", { type: "radio", name, value, checked: value === chosen });
    return h("label", input, h("span", text));
  });
  const attributes = {
    role: "radiogroup",
    "aria-label": name,
    onchange: ({ target }) => onchange(target.value),
  };
  return h("div.segmented", attributes, items);
}

export function table(columns, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      columns.map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  const body = h(
    "tbody",
    rows.map((cells) =>
      h(
        "tr",
        cells.map((cell) => h("td", cell)),
      ),
    ),
  );
  return h("div.scroll", h("table", head, body));
}

/** Large figures, from [name, value, note] triples. */
export function figures(items) {
  const figure = ([name, value, note]) => h("div", h("dt", name), h("dd", value, note && h("small", note)));
  return h("dl.figures", items.filter(Boolean).map(figure));
}

/** A handler that runs `action`, one at a time, and puts its error in `outlet`. */
export function guarded(outlet, action) {
  return async (event) => {
    event.preventDefault();
    const control = event.submitter ?? event.currentTarget;
    if (control.ariaBusy) return;
    control.ariaBusy = "true";
    fill(outlet);
    try {
      await action(event);
    } catch (error) {
      fill(outlet, notice("error", error.message));
    } finally {
      control.ariaBusy = null;
    }
  };
}
