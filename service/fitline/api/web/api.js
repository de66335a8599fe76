// The service's public API, and the same calls written out for people to copy.

export class Problem extends Error {
  constructor({ detail, code, field }) {
    super(detail);
    Object.assign(this, { code, field });
  }
}

function queryOf(options) {
  const pairs = Object.entries(options).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  return new URLSearchParams(pairs);
}

export async function post(path, file, options, key, signal) {
  let response;
  try {
    const headers = { "Content-Type": "application/octet-stream", ...(key && { Authorization: `Bearer ${key}` }) };
    response = await fetch(`${path}?${queryOf(options)}`, { method: "POST", body: file, headers, signal });
  } catch (error) {
    signal.throwIfAborted();
    throw new Problem({ detail: "The service did not answer, or the file has changed since it was chosen." });
  }
  if (response.ok) return response;
  throw new Problem(await response.json().catch(() => ({ detail: `The server answered ${response.status}.` })));
}

const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const base = () => new URL(".", location.href).href;

export function curlCall(fileName, options, needsKey) {
  return [
    `curl ${shellQuoted(`${base()}fit/table?${queryOf(options)}`)}`,
    ...(needsKey ? ['-H "Authorization: Bearer $FITLINE_API_KEY"'] : []),
    `--data-binary ${shellQuoted(`@${fileName}`)}`,
  ].join(" \\\n  ");
}

const NAMES = new Set(["target", "weights", "categorical", "sheet", "na_values"]);

function pythonValue(name, value) {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map((each) => JSON.stringify(each)).join(", ")}]`;
  return !NAMES.has(name) && Number.isFinite(Number(value)) ? String(Number(value)) : JSON.stringify(value);
}

export function pythonCall(fileName, options) {
  const given = Object.entries(options).map(([name, value]) => `    ${name}=${pythonValue(name, value)},`);
  return [
    "import fitline",
    "",
    `fit = fitline.Client(${JSON.stringify(base())}).fit_table(`,
    `    ${JSON.stringify(fileName)},`,
    ...given,
    ")",
    "print(fit)",
  ].join("\n");
}
