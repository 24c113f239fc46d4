// The time slider, and playing events one by one. The server supplies the link of each step.

import { $, amend, parse, view } from "./view.js";

const playEvery = 200; // ms

let held; // the span while the slider is dragged, which must not grow under the pointer
let playing = false;
let nextStep;

const spanOf = ({ dataset }) => ({ first: Number(dataset.first), last: Number(dataset.last) });

// placeSlider is called after each update.
export function placeSlider() {
  const slider = $("#slider");
  if (slider && !held) {
    const { first, last } = spanOf(slider);
    slider.value = last > first ? (slider.max * (slider.dataset.at - first)) / (last - first) : slider.max;
  }
  if (playing) nextStep ??= setTimeout(playStep, playEvery);
}

// step follows a button's link, and reports whether it had one.
function step(selector) {
  const link = $(selector)?.dataset.link;
  if (link) amend({ at: parse(link).get("at") });
  return Boolean(link);
}

function playStep() {
  nextStep = undefined;
  if (playing && !step("#next-event")) play(false);
}

function play(on) {
  playing = on;
  document.documentElement.classList.toggle("playing", on);
  if (on) playStep();
}

addEventListener("click", (event) => {
  if (event.target.closest("#play")) play(!playing);
  else if (event.target.closest("#time")) play(false);
});
addEventListener("pointerdown", ({ target }) => {
  if (target.id === "slider") held = spanOf(target);
});
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (held = undefined));
addEventListener("input", ({ target }) => {
  if (target.id !== "slider") return;
  play(false);
  const { first, last } = held ?? spanOf(target);
  const share = target.value / target.max;
  amend({ at: share === 1 ? null : new Date(first + 1 + share * (last - first)).toISOString() });
});
addEventListener("keydown", (event) => {
  const button = { ArrowLeft: "#previous-event", ArrowRight: "#next-event" }[event.key];
  if (event.target.id !== "slider" || !button || event.altKey) return;
  event.preventDefault();
  play(false);
  if (!step(button) && event.key === "ArrowRight" && view.has("at")) amend({ at: null });
});
