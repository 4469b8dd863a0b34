// Values as people read them. One that is not known is a dash.

const known =
  (format) =>
  (value, ...options) =>
    value == null ? "–" : format(value, ...options);

export const number = known((value, digits = 4) => {
  if (typeof value === "string") return value; // a parameter such as "inf" or "scale"
  const size = Math.abs(value);
  if (size >= 1e9 || (size > 0 && size < 1e-4)) return d3.format(`.${digits - 1}~e`)(value);
  return d3.format(size >= 10 ** digits ? ",.0f" : `,.${digits}~r`)(value);
});

export const signed = (value, digits) => (value > 0 ? "+" : "") + number(value, digits);

export const count = known(d3.format(",d"));

export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const percent = known(d3.format(".2~%"));

export const bytes = known((value) =>
  d3
    .format(".3~s")(value)
    .replace(/[a-z]?$/i, " $&B"),
);

export const moment = known((text) =>
  new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
);

/** A metric's or a field's name. */
export const words = (name) => (name === "r2" ? "R²" : name.replaceAll("_", " "));

export const shortened = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
