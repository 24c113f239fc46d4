// The graph's camera: zoom, pan, and keeping the box that matters in sight.

import { $, amend, view } from "./view.js";

const readable = 0.85; // the least zoom that the page picks by itself, at which names are 11px
const comfortable = 1.3; // the most
const limits = [0.1, 3];
const zoomStep = 1.25;

let zoom = 1;
let aimed; // the element and engine that the camera was last aimed at
let scrolled; // the scroll position that the script last set
let drag;

const picture = () => $("#graph > svg");
const clamp = (value, least, most) => Math.min(most, Math.max(least, value));
export const box = (name) => $(`.node[data-name="${CSS.escape(name)}"]`);

// prepare makes the server's picture interactive, before it is patched in.
export function prepare(next, manifold) {
  for (const node of next.querySelectorAll(".node")) {
    node.dataset.key = "node " + node.dataset.name;
    node.setAttribute("tabindex", "0");
    node.setAttribute("role", "button");
    node.setAttribute("aria-label", `${node.dataset.name}, ${node.dataset.condition || "not installed"}`);
    node.classList.toggle("chosen", node.dataset.name === manifold);
  }
  for (const edge of next.querySelectorAll(".edge")) {
    if (edge.dataset.from === manifold || edge.dataset.to === manifold) {
      edge.classList.add("near");
      next.querySelector(".node").before(edge); // above those that share its trunk
    }
  }
}

function fittingZoom() {
  const { width, height } = picture().viewBox.baseVal;
  const room = $("#graph").getBoundingClientRect();
  return Math.min(Math.floor(room.width - 1) / width, Math.floor(room.height - 1) / height, comfortable);
}

function resize() {
  zoom = clamp(Number(view.get("zoom")) || Math.max(fittingZoom(), readable), ...limits);
  document.documentElement.style.setProperty("--graph-width", picture().viewBox.baseVal.width * zoom + "px");
}

function middleOfFrame() {
  const graph = $("#graph");
  const { left, top } = graph.getBoundingClientRect();
  return { x: left + graph.clientWidth / 2, y: top + graph.clientHeight / 2 };
}

// pointAt returns the point of the picture that is at a point of the window.
function pointAt({ x, y }) {
  const { left, top } = picture().getBoundingClientRect();
  return { x: (x - left) / zoom, y: (y - top) / zoom };
}

// bring scrolls a point of the picture to a point of the window.
function bring(point, to) {
  const there = pointAt(to);
  $("#graph").scrollBy((point.x - there.x) * zoom, (point.y - there.y) * zoom);
}

const scrollPosition = () => `${$("#graph").scrollLeft} ${$("#graph").scrollTop}`;

function remember() {
  const { x, y } = pointAt(middleOfFrame());
  scrolled = scrollPosition();
  amend({ x: Math.round(x), y: Math.round(y) });
}

// aim sizes the picture after an update. A new picture opens where the view says, or else at its trouble.
export function aim(engine, newManifold) {
  const graph = $("#graph");
  if (!graph) return;
  resize();
  if (aimed?.graph !== graph || aimed.engine !== engine) {
    aimed = { graph, engine };
    frameSize.disconnect();
    frameSize.observe(graph);
    if (view.has("x")) {
      restore();
    } else {
      graph.scrollTo(0, (graph.scrollHeight - graph.clientHeight) / 2);
      ($(".chosen") ?? $(".node:has(.cause)"))?.scrollIntoView({ block: "center", inline: "center" });
      scrolled = scrollPosition();
    }
  } else if (newManifold) {
    $(".chosen")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

function restore() {
  if (!picture()) return;
  resize();
  if (view.has("x")) bring({ x: Number(view.get("x")), y: Number(view.get("y")) }, middleOfFrame());
  scrolled = scrollPosition();
}

function zoomTo(wanted, around = middleOfFrame()) {
  const point = pointAt(around);
  amend({ zoom: Math.floor(clamp(wanted, ...limits) * 1000) / 1000 });
  resize();
  bring(point, around);
  remember();
}

const commands = {
  "zoom-in": () => zoomTo(zoom * zoomStep),
  "zoom-out": () => zoomTo(zoom / zoomStep),
  "zoom-fit": () => zoomTo(fittingZoom()),
};
const shortcuts = { "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "zoom-fit" };
const frameSize = new ResizeObserver(() => picture() && resize());

addEventListener("viewrestore", restore);
addEventListener("click", (event) => commands[event.target.id]?.());
addEventListener("keydown", (event) => {
  if (picture() && !event.ctrlKey && !event.metaKey && event.target.id !== "filter") commands[shortcuts[event.key]]?.();
});
addEventListener("scroll", (event) => event.target.id === "graph" && scrollPosition() !== scrolled && remember(), true);
addEventListener(
  "wheel",
  (event) => {
    if (!(event.ctrlKey || event.metaKey) || !event.target.closest("#graph")) return;
    event.preventDefault();
    zoomTo(zoom * zoomStep ** clamp(-event.deltaY / 40, -1, 1), { x: event.clientX, y: event.clientY });
  },
  { passive: false },
);

// A finger pans by itself. A mouse drags the picture, and then its click is no click on a box.
addEventListener("pointerdown", (event) => {
  const at = { x: event.clientX, y: event.clientY };
  const grabs = event.pointerType === "mouse" && event.button === 0 && event.target.closest("#graph > svg");
  drag = grabs ? { from: at, point: pointAt(at), moved: false } : undefined;
});
addEventListener("pointermove", (event) => {
  if (!drag || !event.buttons || !picture()) return;
  drag.moved ||= Math.hypot(event.clientX - drag.from.x, event.clientY - drag.from.y) > 4;
  if (drag.moved) bring(drag.point, { x: event.clientX, y: event.clientY });
});
addEventListener(
  "click",
  (event) => {
    if (drag?.moved) event.stopImmediatePropagation();
    drag = undefined;
  },
  true,
);

export function startCounts() {
  return new Map([...document.querySelectorAll(".node")].map((node) => [node, node.dataset.starts]));
}

// A bounce is usually over between two updates, so only its start count tells of it.
export function flashRestarts(before) {
  for (const [node, starts] of before) {
    if (Number(node.dataset.starts) > Number(starts)) {
      node.querySelector(".box").animate({ offset: 0, fill: "#bcd4fb", stroke: "#2f74e8" }, 1200);
    }
  }
}
