// Opens pictures, asks the server for results and shows them. vividq/pages/server.py describes the requests.
import * as controls from "./controls.js";
import { byId, find } from "./elements.js";
import * as viewer from "./viewer.js";

/** @typedef {{key: string, name: string, bytes: number, job: string}} Picture */
/** @typedef {{fraction: number, seconds: number, score: number}} Progress */
/**
 * @typedef {object} Result
 * @property {boolean} isDraft
 * @property {number} reduction How many times smaller than the result a draft is.
 * @property {string} file In base 64.
 * @property {string | null} original Likewise, unless the page has it.
 * @property {string} name
 * @property {string} command
 * @property {number | null} colors
 * @property {string[]} swatches
 * @property {[string, number]} score
 * @property {string[]} notes
 */

const SETTLE_MILLISECONDS = 25; // A slider that is being dragged asks for nothing until it pauses.
const bar = find("#progress", HTMLProgressElement);
const download = find("#download", HTMLButtonElement);
const samples = find("#samples", HTMLSelectElement);
const link = document.createElement("a");
const trace = find("#trace", SVGSVGElement);

/** @type {Picture} */
let picture;
let openings = 0; // Only the latest counts, however long earlier ones take.
let running = new AbortController();
let original = { key: "", file: new Blob() };
/** The last full result, which comes back if a job fails after its draft was shown. */
let restore = async (/** @type {AbortSignal} */ _signal) => {};

/** @param {string} text */
function decoded(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return new Blob([bytes]);
}

/** @param {number} bytes */
const size = (bytes) => (bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(2)} MB`);

/** @param {unknown} error Or nothing, to take the message away. */
function complain(error) {
  byId("error").textContent = error instanceof Error ? error.message : "";
  byId("error").hidden = !error;
}

/** @type {(address: string, init?: RequestInit) => Promise<Response>} */
async function ask(address, init) {
  const response = await fetch(address, init).catch(() => {
    throw new Error("The preview has ended. Run vividq preview again.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/**
 * Yield the JSON on each line of a response, as it comes.
 * @type {(response: Response) => AsyncGenerator<{progress?: Progress, result?: Result, error?: string}>}
 */
async function* events(response) {
  const reader = /** @type {ReadableStream} */ (response.body)
    .pipeThrough(new TextDecoderStream())
    .getReader();
  let line = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const [rest, ...others] = part.value.split("\n");
    line += rest;
    for (const next of others) {
      yield JSON.parse(line);
      line = next;
    }
  }
}

/** @type {(result: Result, before: Blob, source: Picture, signal: AbortSignal) => Promise<void>} */
async function present(result, before, source, signal) {
  const file = decoded(result.file);
  await viewer.show(before, file, result.reduction, signal);
  const texts = {
    name: `${source.name}, ${size(source.bytes)}`,
    state: result.isDraft ? "Draft" : "Result",
    change: result.isDraft
      ? "Bytes"
      : `Bytes, ${Math.round((100 * file.size) / source.bytes)}% of the file's`,
    bytes: result.isDraft ? "…" : size(file.size),
    colors: String(result.colors ?? "over 256"),
    metric: result.score[0],
    score: result.score[1].toFixed(result.score[0] === "Contest score" ? 2 : 1),
    notes: result.isDraft ? "" : result.notes.join(" "),
    command: result.command,
    copy: "Copy command",
  };
  for (const [id, text] of Object.entries(texts)) byId(id).textContent = text;
  const swatches = result.swatches.map((color) => {
    const swatch = Object.assign(document.createElement("li"), { title: color });
    swatch.style.background = color;
    return swatch;
  });
  byId("swatches").replaceChildren(...swatches);
  byId("swatches").style.setProperty(
    "--side",
    `${swatches.length > 64 ? 8 : swatches.length > 24 ? 16 : 24}px`,
  );
  URL.revokeObjectURL(link.href);
  Object.assign(link, { href: URL.createObjectURL(file), download: result.name });
  download.disabled = result.isDraft;
}

/** Draw the search's score over time, on a logarithmic scale above the least. @param {Progress[]} steps */
function drawTrace(steps) {
  const least = Math.min(...steps.map((step) => step.score));
  const heights = steps.map((step) => Math.log1p(step.score - least));
  const [end, top] = [steps[steps.length - 1].seconds, Math.max(...heights, 1e-9)];
  const points = steps.map((step, n) => `${(200 * step.seconds) / end},${46 - (44 * heights[n]) / top}`);
  trace.firstElementChild?.setAttribute("points", points.join(" "));
  byId("score").textContent = steps[steps.length - 1].score.toFixed(2);
}

/** Ask for the result of what the controls say. @param {AbortSignal} signal */
async function follow(signal) {
  const [job, options, source] = [controls.job.value, controls.options(), picture];
  const key = JSON.stringify([source.key, job === "solve", options.width, options.height, options.resize]);
  const body = JSON.stringify({ picture: source.key, job, options, hasOriginal: key === original.key });
  const whole = original;
  /** @type {Progress[]} */
  const steps = [];
  let before = whole.file;
  for await (const { progress, result, error } of events(
    await ask("results", { method: "POST", body, signal }),
  )) {
    signal.throwIfAborted();
    if (error) throw new Error(error);
    if (progress) bar.value = progress.fraction;
    if (progress && job === "solve") {
      steps.push(progress);
      drawTrace(steps);
    }
    if (!result) continue;
    if (result.original) before = decoded(result.original);
    else if (key === whole.key) before = whole.file;
    await present(result, before, source, signal);
    trace.toggleAttribute("hidden", job !== "solve");
    if (result.isDraft) continue;
    original = { key, file: before };
    restore = (later) => present(result, before, source, later);
  }
}

/** Give up any stale work, and start anew. */
async function refresh() {
  running.abort();
  running = new AbortController();
  const { signal } = running;
  complain(null);
  download.disabled = true;
  bar.hidden = false;
  bar.removeAttribute("value");
  await new Promise((resolve) => setTimeout(resolve, SETTLE_MILLISECONDS));
  try {
    signal.throwIfAborted();
    await follow(signal);
  } catch (error) {
    if (signal.aborted) return;
    complain(error);
    await restore(signal).catch(() => {});
  }
  if (!signal.aborted) bar.hidden = true;
}

/** @param {Picture} chosen */
function open(chosen) {
  picture = chosen;
  openings++;
  samples.value = "";
  viewer.fit();
  refresh();
}

/** @param {File | undefined} file */
async function upload(file) {
  if (!file) return;
  const turn = ++openings;
  try {
    const response = await ask(`pictures?name=${encodeURIComponent(file.name)}`, {
      method: "POST",
      body: file,
    });
    const opened = await response.json();
    if (turn === openings) open(opened);
  } catch (error) {
    if (turn === openings) complain(error);
  }
}

const chooser = find("#file", HTMLInputElement);
byId("open").addEventListener("click", () => chooser.click());
chooser.addEventListener("change", () => {
  upload(chooser.files?.[0]);
  chooser.value = "";
});
document.addEventListener("paste", (event) => upload(event.clipboardData?.files[0]));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  upload(event.dataTransfer?.files[0]);
});
download.addEventListener("click", () => link.click());
byId("copy").addEventListener("click", async () => {
  await navigator.clipboard.writeText(byId("command").textContent ?? "");
  byId("copy").textContent = "Copied";
});

/** @type {controls.Choices & {pictures: Picture[]}} */
const choices = await (await ask("choices")).json();
samples.append(...choices.pictures.map(({ name }, n) => new Option(name, String(n))));
samples.addEventListener("change", () => samples.value && open(choices.pictures[Number(samples.value)]));
controls.setUp(choices, refresh);
controls.choose(choices.pictures[0].job);
open(choices.pictures[0]);
