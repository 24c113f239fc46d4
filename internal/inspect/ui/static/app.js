// The server renders the page for the choice in the URL's fragment, and sends it
// again after each change. This script patches it in, and makes the graph clickable.

const page = document.getElementById("page");
const ended = document.getElementById("ended");
let stream;

function connect() {
  stream?.close();
  stream = new EventSource("live?" + new URLSearchParams(location.hash.slice(1)));
  stream.onmessage = (message) => show(JSON.parse(message.data));
  stream.onerror = () => (ended.hidden = false);
}

function show(html) {
  const next = document.createElement("template");
  next.innerHTML = html;
  const { engine, manifold } = next.content.querySelector("header").dataset;
  for (const node of next.content.querySelectorAll(".node")) {
    node.setAttribute("tabindex", "0");
    node.setAttribute("role", "link");
    node.classList.toggle("chosen", node.dataset.name === manifold);
  }
  for (const edge of next.content.querySelectorAll(".edge")) {
    if (edge.dataset.from === manifold || edge.dataset.to === manifold) {
      edge.classList.add("near");
      next.content.querySelector(".node").before(edge); // above those that share its trunk
    }
  }
  const before = startCounts();
  patch(page, next.content);
  flashRestarts(before);
  document.title = `${engine} · Plenum`;
  ended.hidden = true;
}

// patch makes the children of old like those of next. It keeps the elements that
// it can, and with them the focus, selection, scroll position and transitions.
function patch(old, next) {
  const wanted = [...next.childNodes];
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
  const present = [...old.childNodes];
  wanted.forEach((want, i) => {
    const have = present[i];
    if (!have) {
      old.append(want);
    } else if (have.nodeName !== want.nodeName) {
      have.replaceWith(want);
    } else if (have.nodeType !== Node.ELEMENT_NODE) {
      if (have.nodeValue !== want.nodeValue) have.nodeValue = want.nodeValue;
    } else if (!have.isEqualNode(want)) {
      for (const name of have.getAttributeNames()) if (!want.hasAttribute(name)) have.removeAttribute(name);
      for (const { name, value } of want.attributes) if (have.getAttribute(name) !== value) have.setAttribute(name, value);
      patch(have, want);
    }
  });
}

const shownEngine = () => page.querySelector("header")?.dataset.engine;
const nodeKey = (node) => `${shownEngine()}\n${node.dataset.name}`;

function startCounts() {
  return new Map([...page.querySelectorAll(".node")].map((node) => [nodeKey(node), node.dataset.starts]));
}

// A bounce is usually over between two updates, so only its start count tells of it.
function flashRestarts(before) {
  for (const node of page.querySelectorAll(".node")) {
    if ((before.get(nodeKey(node)) ?? node.dataset.starts) !== node.dataset.starts) {
      node.querySelector(".box").animate({ offset: 0, fill: "#bcd4fb", stroke: "#2f74e8" }, 1200);
    }
  }
}

function choose(manifold) {
  const choice = new URLSearchParams(location.hash.slice(1));
  choice.set("engine", shownEngine());
  choice.set("manifold", manifold);
  location.hash = choice;
}

function chooseNode(event) {
  const node = event.target.closest(".node");
  if (node) choose(node.dataset.name);
}

addEventListener("click", chooseNode);
addEventListener("keydown", (event) => {
  if (event.key === "Enter") chooseNode(event);
  if (event.key === "Escape") document.getElementById("close")?.click();
});
addEventListener("hashchange", connect);
// A hidden tab costs the agent nothing, and holds none of the browser's few connections.
addEventListener("visibilitychange", () => (document.hidden ? stream.close() : connect()));
connect();
