// Put answers and errors on the page. Users' text only ever goes in as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function number(value, digits = 6) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  return size !== 0 && (size < 1e-4 || size >= 1e9) ? value.toExponential(digits - 1) : String(+value.toPrecision(digits));
}

export function link(node, attribute, blob) {
  URL.revokeObjectURL(node[attribute]);
  node[attribute] = URL.createObjectURL(blob);
}

function showTable(fit) {
  let heads = ["Term", "Estimate", "Std. error", "t", "p-value", "Lower", "Upper"];
  let rows = fit.inference?.map((row) => [
    row.term,
    number(row.estimate),
    number(row.std_error, 4),
    number(row.t, 4),
    row.p_value === 0 ? "< 1e-300" : number(row.p_value, 3),
    number(row.lower, 5),
    number(row.upper, 5),
  ]);
  if (!rows) {
    heads = heads.slice(0, 2);
    rows = fit.terms.map((term, k) => [term, number(fit.coefficients[k])]);
    if (fit.statistics.r_squared_centered) rows.unshift(["intercept", number(fit.intercept)]);
  }
  const line = ([term, ...cells]) =>
    element("tr", {}, element("th", { scope: "row" }, term), ...cells.map((cell) => element("td", {}, cell)));
  $("coefficients").replaceChildren(
    element("thead", {}, element("tr", {}, ...heads.map((head) => element("th", { scope: "col" }, head)))),
    element("tbody", {}, ...rows.map(line)),
  );
}

export function showFit(fit) {
  const { statistics, settings } = fit;
  const figures = {
    "R²": number(statistics.r_squared, 4),
    RMSE: number(statistics.rmse, 4),
    Rows: statistics.rows.toLocaleString("en"),
    Loss: number(fit.loss_history.at(-1), 4),
    ...(fit.method === "gradient_descent" && { Iterations: fit.iterations.toLocaleString("en") }),
    ...(fit.inference && { Errors: settings.covariance, Level: `${+(100 * settings.confidence).toPrecision(6)}%` }),
    ...(settings.l1 && { l1: settings.l1 }),
    ...(settings.l2 && { l2: settings.l2 }),
    ...(settings.reference && { Reference: Object.entries(settings.reference).map((pair) => pair.join("=")).join(", ") }),
  };
  Object.assign($("equation"), { textContent: fit.equation, className: "" });
  $("figures").replaceChildren(
    ...Object.entries(figures).map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))),
  );
  $("warnings").replaceChildren(...fit.warnings.map(({ message }) => element("li", {}, message)));
  showTable(fit);
  link($("model"), "href", new Blob([JSON.stringify(fit.model)], { type: "application/json" }));
  $("take").hidden = false;
}

export function showPlot(picture, kind, note = "") {
  const plot = $("plot");
  if (picture) link(plot, "src", picture);
  Object.assign(plot, { hidden: !picture, alt: `The ${kind} plot` });
  plot.dataset.kind = kind;
  $("plot-note").textContent = note;
}

export function clearError() {
  $("error")?.remove();
  for (const control of document.querySelectorAll("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
}

// Old numbers beside a new error would pass for its answer, so they go.
export function showError(control, message, headline) {
  clearError();
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-describedby", "error");
  control.closest("details")?.setAttribute("open", "");
  control.closest(".field").append(element("p", { id: "error", className: "error", role: "alert" }, message));
  Object.assign($("equation"), { textContent: headline, className: "failed" });
  for (const id of ["figures", "warnings", "coefficients"]) $(id).replaceChildren();
  $("take").hidden = true;
}
