// The original and the result under a divider. They zoom and pan together.
import { byId, find } from "./elements.js";

const MAX_ZOOM = 64;
const KEY_PIXELS = 40;
const stage = byId("stage");
const divider = byId("divider");
const before = find("#before", HTMLImageElement);
const after = find("#after", HTMLImageElement);

// The zoom is null while the picture is fitted. The centre is the share of the picture at the stage's middle.
const view = { zoom: /** @type {number | null} */ (null), x: 0.5, y: 0.5, split: 50 };
const size = { width: 0, height: 0 }; // Of the full result.
/** @type {Map<number, {x: number, y: number}>} */
const pointers = new Map();

function fittedZoom() {
  const most = Math.min(stage.clientWidth / size.width, stage.clientHeight / size.height);
  return Math.min(most > 1 ? Math.floor(most) : most, MAX_ZOOM); // A whole factor keeps pixels square.
}

function draw() {
  const zoom = view.zoom ?? fittedZoom();
  const [width, height] = [zoom * size.width, zoom * size.height];
  const left = Math.round(stage.clientWidth / 2 - view.x * width);
  const top = Math.round(stage.clientHeight / 2 - view.y * height);
  for (const [name, pixels] of Object.entries({ width, height, left, top })) {
    stage.style.setProperty(`--${name}`, `${pixels}px`);
  }
  stage.style.setProperty("--split", `${view.split}%`);
  stage.classList.toggle("enlarged", zoom * devicePixelRatio >= 1);
  divider.ariaValueNow = String(Math.round(view.split));
  byId("zoom").textContent = width ? `${Math.round(100 * zoom)}% of ${size.width}×${size.height}` : "";
}

/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @type {(across: number, down: number) => void} */
function pan(across, down) {
  if (!size.width) return;
  const zoom = view.zoom ?? fittedZoom();
  view.x = clamp(view.x - across / zoom / size.width, 0, 1);
  view.y = clamp(view.y - down / zoom / size.height, 0, 1);
  draw();
}

/**
 * Zoom about a point of the window, or else about the stage's middle.
 * @type {(factor: number, point?: {x: number, y: number}) => void}
 */
function zoomBy(factor, point) {
  const [box, old] = [stage.getBoundingClientRect(), view.zoom ?? fittedZoom()];
  view.zoom = clamp(old * factor, Math.min(fittedZoom(), 1) / 2, MAX_ZOOM);
  const shift = point ? 1 - view.zoom / old : 0;
  pan(shift * ((point?.x ?? 0) - box.x - box.width / 2), shift * ((point?.y ?? 0) - box.y - box.height / 2));
}

/** Go to the next power of two, up or down. @param {1 | -1} direction */
function stepZoom(direction) {
  const zoom = view.zoom ?? fittedZoom();
  zoomBy(2 ** (direction * Math.floor(direction * Math.log2(zoom) + 1.01)) / zoom);
}

/** @param {number} percent */
function split(percent) {
  view.split = clamp(percent, 0, 100);
  draw();
}

export function fit() {
  Object.assign(view, { zoom: null, x: 0.5, y: 0.5 });
  draw();
}

/**
 * Show two files. Each gets a new address, so that animations start together.
 * @type {(original: Blob, result: Blob, reduction: number, signal: AbortSignal) => Promise<void>}
 */
export async function show(original, result, reduction, signal) {
  const addresses = [original, result].map(URL.createObjectURL);
  const images = addresses.map((src) => Object.assign(new Image(), { src }));
  await Promise.all(images.map((image) => image.decode()));
  for (const address of signal.aborted ? addresses : [before.src, after.src]) URL.revokeObjectURL(address);
  signal.throwIfAborted();
  [before.src, after.src] = addresses;
  Object.assign(size, { width: images[1].width * reduction, height: images[1].height * reduction });
  draw();
}

new ResizeObserver(draw).observe(stage);
byId("in").addEventListener("click", () => stepZoom(1));
byId("out").addEventListener("click", () => stepZoom(-1));
byId("fit").addEventListener("click", fit);
find("#backdrop", HTMLSelectElement).addEventListener("change", function () {
  stage.style.setProperty("--backdrop", this.value);
  stage.toggleAttribute("data-backdrop", Boolean(this.value));
});

stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomBy(2 ** (-event.deltaY / 300), event);
});
stage.addEventListener("pointerdown", (event) => {
  (event.target === divider ? divider : stage).setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, event);
});
stage.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
stage.addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  pointers.set(event.pointerId, event);
  const other = [...pointers.values()].find((pointer) => pointer !== event);
  if (event.target === divider) {
    split((100 * (event.x - stage.getBoundingClientRect().x)) / stage.clientWidth);
  } else if (other) {
    const spread = Math.hypot(event.x - other.x, event.y - other.y);
    zoomBy(spread / Math.hypot(last.x - other.x, last.y - other.y) || 1, other);
  } else {
    pan(event.x - last.x, event.y - last.y);
  }
});
stage.addEventListener("keydown", (event) => {
  /** @type {(across: number, down: number) => () => void} */
  const move = (across, down) => () =>
    event.target === divider
      ? split(view.split + 2 * (across - down))
      : pan(-across * KEY_PIXELS, -down * KEY_PIXELS);
  const action = {
    ArrowLeft: move(-1, 0),
    ArrowRight: move(1, 0),
    ArrowUp: move(0, -1),
    ArrowDown: move(0, 1),
    Home: () => split(0),
    End: () => split(100),
    "+": () => stepZoom(1),
    "=": () => stepZoom(1),
    "-": () => stepZoom(-1),
    0: fit,
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
