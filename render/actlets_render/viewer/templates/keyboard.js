// Keyboard shortcuts, and the rules for when a focused control receives a key instead.
const PLAYER_BINDINGS = new Map(Object.entries({
  " ": togglePlayback,
  arrowleft: ({ shiftKey }) => stepFrames(shiftKey ? -10 : -1),
  arrowright: ({ shiftKey }) => stepFrames(shiftKey ? 10 : 1),
  home: () => pauseAtFrame(0),
  end: () => pauseAtFrame(Infinity),
  p: () => selectAdjacentClip(-1),
  n: () => selectAdjacentClip(1),
  s: () => $("#skeleton").click(),
  t: () => $("#trails").click(),
  v: () => $("#visibility").click(),
}));
const PAGE_BINDINGS = new Map(Object.entries({
  c: () => updateBrowser({ tab: browser.tab === "clips" ? "coverage" : "clips" }),
  "/": () => filterInputs.text.focus(),
}));
let isFocusFromPointer = false;

// A closed dropdown receives only the keys that are not shortcuts, such as Up, Down and Enter.
function isHandledByControl({ key, target }) {
  // :is() ignores :open in a browser that lacks it, where a bare :open would throw.
  if (target === filterInputs.text || target.closest("select:is(:open)")) return true;
  return key === " " && !isFocusFromPointer && target.matches("button, summary, [type=checkbox]");
}

document.onpointerdown = () => {
  isFocusFromPointer = true;
};
document.onkeydown = (event) => {
  const { target } = event;
  const key = event.key?.toLowerCase();
  if (key === "tab") isFocusFromPointer = false;
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  const isSearchExit = target === filterInputs.text && (key === "enter" || key === "escape");
  const handler = PAGE_BINDINGS.get(key) ?? (!$("#player").hidden && PLAYER_BINDINGS.get(key));
  if (!isSearchExit && (!handler || isHandledByControl(event))) return;
  event.preventDefault();
  // In Firefox, a dropdown acts on a key despite preventDefault(), unless it has lost the focus.
  if (isSearchExit || target.matches("select")) target.blur();
  if (!isSearchExit) handler(event);
};
