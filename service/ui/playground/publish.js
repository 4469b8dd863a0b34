// Publishing the plotted model.

import { curl, post } from "../common/api.js";
import { command } from "../common/command.js";
import { closeButton, openDialog } from "../common/dialog.js";
import { h, route } from "../common/dom.js";

export async function publish(problem) {
  const { model, version } = await post("/v1/playground:publish", problem);
  const { x, y } = problem.points[0];
  const link = h(
    "a.button",
    { href: route("models", model, version), onclick: () => dialog.close() },
    "Open the model",
  );
  const dialog = openDialog(
    `Published as ${model}, version ${version}`,
    h("p", "It is the model on the plot, and it is being served now:"),
    command(curl(`/v1/models/${model}/versions/${version}:predict`, { instances: [{ x, y }] })),
    h("div.row.end", link, closeButton("Close")),
  );
}
