// The server renders the page for the view in the URL's fragment, and sends it again after each
// change. This script patches it in, follows its links, and looks after the focus.

import { aim, box, flashRestarts, prepare, startCounts } from "./graph.js";
import { patch } from "./patch.js";
import { placeSlider } from "./slider.js";
import { $, amend, cameraKeys, go, parse, view } from "./view.js";

let stream; // has the query that it was opened with, and whether it has answered
let shown = {}; // the query, engine and manifold of the last update
let opener; // the element that the panel was opened from
let afterUpdate; // moves the focus, once the view that was asked for is shown

function wantedQuery() {
  const query = new URLSearchParams(view);
  for (const key of cameraKeys) query.delete(key);
  return query.toString();
}

// connect asks for the current view. It lets an earlier request answer first, so that a drag of the
// slider shows as many steps as the server can render.
function connect() {
  const query = wantedQuery();
  if (document.hidden || (stream && (stream.query === query || !stream.answered))) return;
  stream?.source.close();
  const opened = { query, answered: false, source: new EventSource("live?" + query) };
  opened.source.onmessage = (message) => {
    opened.answered = true;
    show(JSON.parse(message.data), query);
    connect();
  };
  opened.source.onerror = () => {
    opened.answered = true;
    $("#ended").hidden = false;
  };
  stream = opened;
}

function show(html, query) {
  const next = document.createElement("template");
  next.innerHTML = html;
  const { engine, manifold, trouble } = next.content.querySelector("#top").dataset;
  const was = shown;
  shown = { query, engine, manifold };

  prepare(next.content, manifold);
  const starts = startCounts();
  const wasInSight = isInSight($("#tree [aria-current=true]"), $("#tree"));
  patch($("#page"), next.content, query === was.query);
  if (engine === was.engine) flashRestarts(starts);
  aim(engine, manifold !== was.manifold);
  placeSlider();

  // The tree follows the current engine as trouble reorders it, unless the user has scrolled away.
  if (wasInSight || query !== was.query) $("#tree [aria-current=true]")?.scrollIntoView({ block: "nearest" });
  if (document.activeElement.id !== "filter") showFilter();
  document.title = `${trouble > 0 ? `(${trouble}) ` : ""}${$("h1").textContent} · Plenum`;
  $("#ended").hidden = true;
  if (query === wantedQuery()) {
    afterUpdate?.();
    afterUpdate = undefined;
  }
}

function showFilter() {
  if ($("#filter")) $("#filter").value = view.get("filter") ?? "";
}

function isInSight(element, frame) {
  if (!element) return true;
  const [inner, outer] = [element.getBoundingClientRect(), frame.getBoundingClientRect()];
  return inner.bottom > outer.top && inner.top < outer.bottom;
}

// follow goes to one of the server's links, which know nothing of the camera.
function follow(link, from) {
  const next = parse(link);
  const here = parse($("#top").dataset.link);
  const sameEngine = ["agent", "engine"].every((key) => next.get(key) === here.get(key));
  for (const key of sameEngine ? cameraKeys : []) if (view.has(key)) next.set(key, view.get(key));

  const manifold = next.get("manifold") ?? "";
  const inPanel = from.closest("#panel");
  if (manifold && !from.closest("#time") && (manifold !== shown.manifold || !sameEngine || from.matches(".node"))) {
    if (!inPanel) opener = from;
    afterUpdate = () => $("#panel")?.focus({ preventScroll: true });
  } else if (!manifold && inPanel) {
    const closed = shown.manifold;
    afterUpdate = () => returnFocus(closed);
  }
  go(next);
  if (wantedQuery() === shown.query) {
    afterUpdate?.();
    afterUpdate = undefined;
  }
}

function returnFocus(manifold) {
  const fromElsewhere = opener?.isConnected && !opener.matches(".node") ? opener : null;
  (fromElsewhere ?? box(manifold) ?? $("#main")).focus();
}

function openBox(node) {
  const next = parse($("#top").dataset.link);
  next.set("manifold", node.dataset.name);
  follow("#" + next, node);
}

async function copy(button) {
  const text = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(text); // which shows what is copied, and leaves Ctrl+C if the browser refuses
  await navigator.clipboard.writeText(text.textContent);
}

addEventListener("click", (event) => {
  const target = event.target.closest(".node, a[href], :not(#top)[data-link], [data-copy]");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const link = target.getAttribute("href") ?? target.dataset.link;
  if (target.matches(".node")) openBox(target);
  else if (target.dataset.copy) copy(target);
  else if (link) follow(link, target);
});
addEventListener("keydown", (event) => {
  if ((event.key === "Enter" || event.key === " ") && event.target.matches(".node")) {
    event.preventDefault();
    openBox(event.target);
  } else if (event.key === "Escape" && event.target.id !== "filter") {
    $("#close")?.click();
  }
});
addEventListener("input", ({ target }) => target.id === "filter" && amend({ filter: target.value || null }));
addEventListener("viewchange", connect);
addEventListener("viewrestore", showFilter);
// A hidden tab costs the agents nothing, and holds none of the browser's few connections.
addEventListener("visibilitychange", () => {
  stream?.source.close();
  stream = undefined;
  connect();
});
connect();
