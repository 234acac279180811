// Conversion between the page's state and the URL fragment.
const TABS = ["clips", "coverage"];
const MAX_QUOTED_CHARACTERS = 60;
const MAX_WARNING_COUNT = 3;

function buildFragment(filters, { tab, clip, frame } = {}) {
  const entries = [...filters, ["tab", tab !== "clips" && tab], ["clip", clip?.id], ["frame", frame]];
  const parameters = new URLSearchParams();
  for (const [name, value] of entries) if (value && !parameters.has(name, value)) parameters.append(name, value);
  return `#${parameters}`;
}

const quoteText = (text) => `“${text.length > MAX_QUOTED_CHARACTERS ? `${text.slice(0, MAX_QUOTED_CHARACTERS)}…` : text}”`;

// Returns a valid state, and a warning for each part of the fragment that is ignored or replaced.
// `currentClip` is kept if the fragment names no clip and its filters match `currentClip`.
function parseFragment(fragment, currentClip) {
  const warnings = [];
  const values = new Map();
  let filters = [];
  for (const [name, value] of new URLSearchParams(fragment.slice(1))) {
    if (!ATTRIBUTES.has(name) && !["text", "tab", "clip", "frame"].includes(name)) {
      warnings.push(`The URL's parameter ${quoteText(name)} is unknown, and is ignored.`);
    } else if (values.has(name) && name !== "word") {
      if (values.get(name) !== value) warnings.push(`The URL repeats ${quoteText(name)}; its first value is used.`);
    } else if (value) {
      values.set(name, value);
      if (ATTRIBUTES.has(name) && !data.clips.some(createPredicate([name, value]))) {
        warnings.push(`No clip has the ${name} ${quoteText(value)}, so that filter is ignored.`);
      } else if (ATTRIBUTES.has(name) || name === "text") {
        filters.push([name, value]);
      }
    }
  }

  let tab = values.get("tab") ?? TABS[0];
  if (!TABS.includes(tab)) {
    warnings.push(`There is no tab ${quoteText(tab)}.`);
    tab = TABS[0];
  }

  const matchingClips = filterClips(data.clips, filters);
  const requestedClip = data.clips.find(({ id }) => id === values.get("clip"));
  const clip = requestedClip ?? (matchingClips.includes(currentClip) ? currentClip : matchingClips[0]);
  if (requestedClip && !matchingClips.includes(requestedClip)) {
    warnings.push(`The URL's filters do not match clip ${quoteText(clip.id)}, and are ignored.`);
    filters = [];
  } else if (values.has("clip") && !requestedClip) {
    const replacement = clip ? ` Showing ${quoteText(clip.id)} instead.` : "";
    warnings.unshift(`This dataset has no clip ${quoteText(values.get("clip"))}.${replacement}`);
    values.delete("frame"); // It is an index into the missing clip.
  }

  let frame = requestedClip ? 0 : null; // null keeps the position in `currentClip`
  if (clip && values.has("frame")) {
    const text = values.get("frame");
    const isIndex = /^\d{1,15}$/.test(text);
    frame = isIndex ? Math.min(+text, clip.frameCount - 1) : 0;
    if (!isIndex) warnings.push(`The URL's frame ${quoteText(text)} is not a frame index. Showing frame 0.`);
    else if (frame < +text) warnings.push(`Clip ${quoteText(clip.id)} has no frame ${text}. Showing its last frame, ${frame}.`);
  }

  const omittedCount = warnings.splice(MAX_WARNING_COUNT).length;
  if (omittedCount) warnings.push(`Further errors in the URL: ${omittedCount}.`);
  return { filters, tab, clip, frame, warnings };
}
