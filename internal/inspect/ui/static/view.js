// The view is all that the user has chosen to see. It lives in the URL's fragment.

// cameraKeys are the parts of the view that the server does not need.
export const cameraKeys = ["zoom", "x", "y"];

export const $ = (selector) => document.querySelector(selector);

export let view = parse(location.hash);
let saving;

export function parse(link) {
  return new URLSearchParams(link.slice(1));
}

// amend changes the view without a new entry in the browser's history. A null value removes its key.
export function amend(changes) {
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) view.delete(key);
    else view.set(key, value);
  }
  // A browser refuses to change the URL as often as a drag would.
  saving ??= setTimeout(save, 100);
  dispatchEvent(new Event("viewchange"));
}

function save() {
  clearTimeout(saving);
  saving = undefined;
  history.replaceState(null, "", "#" + view);
}

// go moves to another view, from which the back button returns.
export function go(next) {
  save();
  view = next;
  history.pushState(null, "", "#" + view);
  dispatchEvent(new Event("viewchange"));
}

addEventListener("popstate", () => {
  view = parse(location.hash);
  dispatchEvent(new Event("viewchange"));
  dispatchEvent(new Event("viewrestore"));
});
