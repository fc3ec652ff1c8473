// The form: which controls a job has, and the options that they stand for.
import { byId, find } from "./elements.js";

/** @typedef {HTMLInputElement | HTMLSelectElement} Control */
/** @typedef {{options: Record<string, string[]>, palettes: string[], dithers: string[]}} Choices */

/** @type {Record<string, Record<string, string>>} The values that each job starts with. */
const values = {
  quantize: { colors: "16" },
  remap: { palette: "#1b1c20, #e4572e, #f3e9d2" },
  tiles: { target: "snes", width: "256", height: "224", resize: "cover" },
};
/** @type {Record<string, string>} */
const USUAL_COLORS = { shrink: "up to 256", quantize: "256", tiles: "the console's", solve: "37" };
/** @type {Record<string, string[]>} */
const SCREENS = { snes: ["256", "224"], gba: ["240", "160"], gbc: ["160", "144"], megadrive: ["320", "224"] };

export const job = find("#job", HTMLSelectElement);
const form = find("#controls", HTMLFormElement);
const named = find("#named", HTMLSelectElement);
const controls = /** @type {Control[]} */ ([...form.querySelectorAll("[name]")]);
const control = Object.fromEntries(controls.map((each) => [each.name, each]));
/** @type {Choices["options"]} */
let optionsOf = {};

/** @param {Control} each */
const defaultOf = (each) => each.getAttribute("value") ?? "";
/** @param {Control} each */
const textOf = (each) =>
  "checked" in each && each.type === "checkbox" ? (each.checked ? "on" : "") : each.value.trim();

/** Show the job's controls, and disable those that others make pointless. */
function update() {
  for (const each of controls) {
    const label = /** @type {HTMLLabelElement} */ (each.closest("label"));
    label.hidden =
      !optionsOf[job.value].includes(each.name) || (each.name === "palette" && Boolean(named.value));
    label.querySelector("output")?.replaceChildren(each.value);
  }
  /** @type {HTMLLabelElement} */ (named.closest("label")).hidden = job.value !== "remap";
  control.strength.disabled = !control.dither.value;
  control.quality.disabled = Boolean(textOf(control["max-bytes"]));
  control.resize.disabled = !(control.width.value && control.height.value);
}

/** Change to a job, with the values that it last had. @param {string} name */
export function choose(name) {
  job.value = name;
  for (const each of controls) each.value = values[name]?.[each.name] ?? defaultOf(each);
  control.colors.setAttribute("placeholder", USUAL_COLORS[name] ?? "");
  update();
}

/** Return the options that differ from the command's defaults. */
export function options() {
  const given = controls.filter((each) => optionsOf[job.value].includes(each.name) && !each.disabled);
  const unreadable = given.find((each) => each.validity.badInput);
  if (unreadable) throw new Error(`--${unreadable.name} must be a number.`);
  const changed = given.filter((each) => textOf(each) !== defaultOf(each) && textOf(each));
  const found = Object.fromEntries(changed.map((each) => [each.name, textOf(each)]));
  return job.value === "remap" && named.value ? { ...found, palette: named.value } : found;
}

/** @type {(choices: Choices, onChange: () => void) => void} */
export function setUp(choices, onChange) {
  optionsOf = choices.options;
  control.dither.append(...choices.dithers.map((name) => new Option(name)));
  named.append(...choices.palettes.map((name) => new Option(name)));
  named.value = "pico8";
  form.addEventListener("submit", (event) => event.preventDefault());
  byId("controls").addEventListener("input", ({ target }) => {
    if (target === job) choose(job.value);
    if (target === control.target)
      [control.width.value, control.height.value] = SCREENS[control.target.value];
    values[job.value] = Object.fromEntries(controls.map((each) => [each.name, each.value]));
    update();
    onChange();
  });
}
