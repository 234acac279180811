// The page's data, and the helpers that the other scripts use.
const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const FACETS = ["character", "background", "view", "subject", "split"];
const compareLabels = new Intl.Collator("en", { numeric: true }).compare;
const formatNumber = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;
const sumBy = (items, getValue) => items.reduce((total, item) => total + getValue(item), 0);
const getClipSeconds = (clip) => clip.frameCount / clip.fps;
const formatJointName = (name) => name.replaceAll("_", " ");
// The search ignores case and diacritics.
const normalizeText = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

// String children become text nodes, and are never parsed as HTML.
function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// getKeys returns one key or an array of keys.
function countBy(items, getKeys) {
  const counts = new Map();
  for (const key of items.flatMap(getKeys)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

// A button that is disabled while it has the focus may block key events.
function setDisabled(button, isDisabled) {
  if (isDisabled) button.blur();
  button.disabled = isDisabled;
}

function formatDuration(seconds) {
  if (seconds < 120) return `${formatNumber(seconds)} s`;
  return seconds < 7200 ? `${formatNumber(seconds / 60)} min` : `${formatNumber(seconds / 3600)} h`;
}
