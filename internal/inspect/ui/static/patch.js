// Patching keeps the elements that it can, and with them the focus, selection, scroll positions and transitions.

const keyOf = (node) => node.dataset?.key ?? (node.id || node.nodeName);

// patch makes the children of root like those of next. With keepSelection, text that the user has
// selected stays as it is, since a ticking age would otherwise clear the selection.
export function patch(root, next, keepSelection) {
  const focused = document.activeElement;
  const region = focused.parentElement?.closest("[tabindex='-1']");
  const selection = getSelection();
  patchChildren(root, next, keepSelection && !selection.isCollapsed ? selection.getRangeAt(0) : null);
  if (document.activeElement === focused) return;
  // An element loses the focus when it is moved. If it has been removed, the focus stays nearby.
  [focused, region].find((element) => element?.isConnected)?.focus({ preventScroll: true });
}

function patchChildren(old, next, selected) {
  const spare = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...next.childNodes].map((want) => [spare.get(keyOf(want))?.shift(), want]);
  for (const unwanted of [...spare.values()].flat()) unwanted.remove();
  let position = old.firstChild;
  for (const [have, want] of pairs) {
    // Move the text between elements, and not an element, which would lose its selection and scroll position.
    while (have instanceof Element && position && !(position instanceof Element)) position = position.nextSibling;
    if (have && have === position) position = have.nextSibling;
    else old.insertBefore(have ?? want, position);
    if (have) patchNode(have, want, selected);
  }
}

function patchNode(have, want, selected) {
  if (have.isEqualNode(want)) return;
  if (have.nodeName !== want.nodeName) {
    have.replaceWith(want);
  } else if (have.nodeType !== Node.ELEMENT_NODE) {
    if (!selected?.intersectsNode(have)) have.nodeValue = want.nodeValue;
  } else {
    for (const name of have.getAttributeNames()) if (!want.hasAttribute(name)) have.removeAttribute(name);
    for (const { name, value } of want.attributes) if (have.getAttribute(name) !== value) have.setAttribute(name, value);
    patchChildren(have, want, selected);
  }
}
