// The filters: the search, one dropdown per facet, and the chips that the coverage tab's links add.
const STOP_WORDS = new Set(["and", "the", "with", "for", "from", "then", "subject", "subjects", "unknown"]);
const filterInputs = $("#filters").elements;
const DURATION_BINS = createBins([2, 5, 10, 20, 60], "s");
const HEIGHT_BINS = createBins([50, 100, 150, 200, 400], "px");
// A clip's values of each attribute. Counts and filters both use these, so they are consistent.
const ATTRIBUTES = new Map([
  ...FACETS.map((facet) => [facet, (clip) => (clip[facet] ? [clip[facet]] : [])]),
  ["word", (clip) => (clip.keywords ??= extractKeywords(clip.description))],
  ["duration", (clip) => [DURATION_BINS.getLabel(getClipSeconds(clip))]],
  ["height", (clip) => [HEIGHT_BINS.getLabel(clip.medianHeight)]],
]);
let chips = []; // [attribute, value] of each filter that has no form control

function createBins(edges, unit) {
  const ranges = edges.map((edge, index) => (index ? `${edges[index - 1]}–${edge}` : `under ${edge}`));
  const labels = [...ranges, `from ${edges.at(-1)}`].map((range) => `${range} ${unit}`);
  return { labels, getLabel: (value) => labels[edges.filter((edge) => edge <= value).length] };
}

function extractKeywords(text) {
  const words = text.normalize().replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").toLowerCase().match(/[\p{L}\p{M}]{3,}/gu);
  return [...new Set(words)].filter((word) => !STOP_WORDS.has(word));
}

const countByAttribute = (clips, attribute) => countBy(clips, ATTRIBUTES.get(attribute));
const FACET_VALUES = Object.fromEntries(
  FACETS.map((facet) => [facet, [...countByAttribute(data.clips, facet).keys()].sort(compareLabels)]));

// A filter is a pair of a name and a value. The name is "text" or an attribute.
function getFilters() {
  return [...["text", ...FACETS].map((name) => [name, filterInputs[name].value]).filter(([, value]) => value), ...chips];
}

function setFilters(filters) {
  const hasControl = (name) => name === "text" || FACETS.includes(name);
  $("#filters").reset();
  for (const [name, value] of filters) if (hasControl(name)) filterInputs[name].value = value;
  chips = filters.filter(([name]) => !hasControl(name));
}

function createPredicate([name, value]) {
  if (name !== "text") return (clip) => ATTRIBUTES.get(name)(clip).includes(value);
  const words = normalizeText(value).split(/\s+/);
  return (clip) => words.every((word) => clip.searchText.includes(word));
}

function filterClips(clips, filters) {
  const predicates = filters.map(createPredicate);
  return clips.filter((clip) => predicates.every((isMatch) => isMatch(clip)));
}

function renderChips(onRemove) {
  const createChip = (chip) => {
    const label = `${chip[0]}: ${chip[1]}`;
    const onclick = () => {
      chips = chips.filter((candidate) => candidate !== chip);
      onRemove();
    };
    return createElement("button", { ariaLabel: `Remove the filter ${label}`, onclick }, `${label} ×`);
  };
  $("#chips").replaceChildren(...chips.map(createChip));
}

for (const clip of data.clips) clip.searchText = normalizeText(`${clip.description} ${clip.id}`);
for (const [facet, values] of Object.entries(FACET_VALUES)) {
  filterInputs[facet].append(new Option("All", ""));
  for (const value of values) filterInputs[facet].append(new Option(value, value));
  filterInputs[facet].parentElement.hidden = !values.length;
}
