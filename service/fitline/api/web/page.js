// Read the controls, and fit again whenever one changes.

import { Problem, curlCall, post, pythonCall } from "./api.js";
import { $, clearError, element, link, showError, showFit, showPlot } from "./view.js";

const PHONE = matchMedia("(max-width: 600px)");
const PAUSE = 150; // milliseconds without a change before fitting

let file = null; // a chosen file; otherwise the text box is the data
let columns = null; // null once the data has changed
let choice = { target: "extension_mm", features: ["load_kg"] };
let running = new AbortController();
let timer;

const checked = (name) => document.querySelector(`[name=${name}]:checked`).value;

function valuesOf(selector) {
  const options = {};
  for (const control of document.querySelectorAll(`${selector}:enabled`)) {
    if (control.type === "checkbox") {
      if (control.checked !== control.defaultChecked) options[control.id] = control.checked;
    } else if (control.value !== "") options[control.id] = control.value;
  }
  return options;
}

function fitOptions() {
  const { target, ...others } = valuesOf("[data-option]");
  const method = checked("method");
  const features = choice.features.filter((name) => name !== others.weights);
  return { target, features, ...(method !== "least_squares" && { method }), ...others, ...valuesOf("[data-spelling]") };
}

function showFeatures() {
  const chip = ({ name, type }) => {
    const box = element("input", { type: "checkbox", value: name, checked: choice.features.includes(name) });
    return element("label", { title: type }, box, name);
  };
  $("features").replaceChildren(...columns.filter(({ name }) => name !== choice.target).map(chip));
}

// Keep what the user chose while it still applies. Otherwise explain the last number by the others.
function showColumns() {
  const names = columns.map(({ name }) => name);
  const ofType = (...types) => columns.filter(({ type }) => types.includes(type)).map(({ name }) => name);
  const target = names.includes(choice.target) ? choice.target : (ofType("number").at(-1) ?? names.at(-1));
  const [kept, usual, any] = [choice.features, ofType("number", "duration", "time"), names].map((list) =>
    list.filter((name) => names.includes(name) && name !== target),
  );
  choice = { target, features: [kept, usual].find((list) => list.length) ?? any };
  for (const id of ["target", "weights", "categorical"]) {
    const value = id === "target" ? target : $(id).value;
    const none = id === "target" ? [] : [new Option("None", "")];
    $(id).replaceChildren(...none, ...names.map((name) => new Option(name, name, false, name === value)));
  }
  showFeatures();
}

function controlAtFault({ code, field }) {
  if (code === "unauthorized") return $("key");
  if (code === "missing_value") return $("missing");
  if (columns?.some(({ name }) => name === field) && code === "invalid_value") return $("data");
  const control = field && $(field);
  return control?.closest(".field") && !control.disabled ? control : $("data");
}

async function draw(send, options) {
  const kind = checked("kind");
  try {
    showPlot(await (await send("plot", { ...options, kind, narrow: PHONE.matches })).blob(), kind);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    showPlot(null, kind, error.code === "diverged" ? "Descent diverged. Choose Loss to see how." : error.message);
  }
}

async function fit(signal) {
  const data = file ?? new Blob([$("data").value]);
  const send = (path, options) => post(path, data, options, $("key").value.trim(), signal);
  try {
    if (!$("key-card").hidden && !$("key").value) throw new Problem({ code: "unauthorized", detail: "Enter the API key to fit." });
    if (!columns) {
      ({ columns } = await (await send("columns", valuesOf("[data-spelling]"))).json());
      showColumns();
    }
    const options = fitOptions();
    if (!options.features.length) throw new Problem({ field: "features", detail: "Choose at least one feature." });
    const answer = await (await send("fit/table", options)).json();
    clearError();
    showFit(answer);
    $("curl").textContent = curlCall(file?.name ?? "data.csv", options, !$("key-card").hidden);
    $("python").textContent = pythonCall(file?.name ?? "data.csv", options);
    $("data-link").hidden = Boolean(file);
    link($("data-link"), "href", data);
  } catch (error) {
    signal.throwIfAborted();
    if (!(error instanceof Problem)) throw error;
    const diverged = error.code === "diverged";
    const headline = diverged ? "Descent diverged, so there are no coefficients." : "No fit yet: see the message beside the controls.";
    showError(controlAtFault(error), error.message, headline);
    if (!diverged) return showPlot(null, checked("kind"), "There is nothing to draw yet.");
  }
  await draw(send, fitOptions());
}

function refresh() {
  running.abort();
  const { signal } = (running = new AbortController());
  $("results").ariaBusy = "true";
  clearTimeout(timer);
  timer = setTimeout(async () => {
    try {
      await fit(signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
    if (!signal.aborted) $("results").ariaBusy = "false";
  }, PAUSE);
}

function useData(chosen, text = "") {
  [file, columns] = [chosen, null];
  Object.assign($("data"), { value: text, placeholder: chosen ? `Using ${chosen.name}. Paste here to replace it.` : "" });
  refresh();
}

async function useSample() {
  choice = { target: "extension_mm", features: ["load_kg"] };
  useData(null, await (await fetch("assets/springs.csv")).text());
}

function show(kind) {
  document.querySelector(`[name=kind][value=${kind}]`).checked = true;
}

$("controls").addEventListener("input", ({ target: control }) => {
  if (control.id === "file") return;
  if (control.id === "data") [file, control.placeholder] = [null, ""];
  if (control.id === "data" || "spelling" in control.dataset) columns = null;
  if (control.id === "rate") $("learning_rate").value = +(10 ** control.value).toPrecision(2);
  if (control.id === "learning_rate" && control.value > 0) $("rate").value = Math.log10(control.value);
  if (control.closest("#features")) choice.features = [...$("features").querySelectorAll(":checked")].map((box) => box.value);
  if (control.id === "target") {
    choice.target = control.value;
    if (columns) showColumns();
  }
  if (control.name === "method") {
    $("descent").disabled = control.value !== "gradient_descent";
    if (!$("descent").disabled) show("loss");
    else if (checked("kind") === "loss") show("fit");
  }
  refresh();
});
$("controls").addEventListener("submit", (event) => event.preventDefault());
$("kind").addEventListener("input", refresh);
PHONE.addEventListener("change", refresh);
$("sample").addEventListener("click", useSample);
$("choose").addEventListener("click", () => $("file").click());
$("file").addEventListener("change", ({ target: input }) => {
  if (input.files.length) useData(input.files[0]);
  input.value = "";
});

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") useData(event.dataTransfer.files[0]);
  });
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const code = $(button.dataset.copy);
    getSelection().selectAllChildren(code);
    // Only a secure page may write to the clipboard. Elsewhere the text is left selected.
    const copied = await navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
    button.textContent = copied ? "Copied" : "Press Ctrl+C";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}

$("key-card").hidden = !(await (await fetch("health")).json()).api_key_required;
await useSample();
