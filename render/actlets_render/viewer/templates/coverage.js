// Charts of the distribution of the filtered clips. Every clip count links to the list of those clips.
const MAX_CHART_ROW_COUNT = 12;
const MAX_TABLE_CELL_COUNT = 1000;
const ANGLE_BIN_LABELS = ["front", "front left", "left", "back left", "back", "back right", "right", "front right"];
const COMBINATION_FACETS = ["character", "background", "view"];
const COMBINATION_BATCH_SIZE = 200;

function renderCoverage(clips) {
  const frameCount = sumBy(clips, (clip) => clip.frameCount);
  const computePercentages = (labels, getCounts) =>
    labels.map((label, index) => ({ label, value: (100 * sumBy(clips, (clip) => getCounts(clip)[index])) / frameCount }));
  const createCountChart = (title, attribute) => {
    const counts = countByAttribute(clips, attribute);
    const rows = [...counts]
      .map(([label, value]) => ({ label, value }))
      .sort((left, right) => right.value - left.value || compareLabels(left.label, right.label))
      .slice(0, MAX_CHART_ROW_COUNT)
      .map((row) => ({ ...row, href: buildListFragment([attribute, row.label]) }));
    const suffix = counts.size > MAX_CHART_ROW_COUNT ? `: the ${MAX_CHART_ROW_COUNT} most frequent of ${formatNumber(counts.size)}` : "";
    return rows.length ? createBarChart(title, `Clips${suffix}`, rows) : "";
  };
  const createHistogram = (title, note, attribute, { labels }) => {
    const counts = countByAttribute(clips, attribute);
    const createRow = (label) =>
      ({ label, value: counts.get(label) ?? 0, href: counts.has(label) && buildListFragment([attribute, label]) });
    return createBarChart(title, note, labels.map(createRow));
  };
  $("#coverage").replaceChildren(
    createCountChart("Characters", "character"),
    createCountChart("Backgrounds", "background"),
    createCountChart("Views", "view"),
    createCountChart("Splits", "split"),
    createCombinationSection(clips),
    createBarChart("View angle", `Percentage of frames, to the nearest ${data.angleBinDegrees}°`,
      computePercentages(ANGLE_BIN_LABELS, (clip) => clip.angleCounts), "%"),
    createBarChart("Visible joints", "Percentage of frames",
      computePercentages(data.joints.map(formatJointName), (clip) => clip.visibleCounts), "%"),
    createCountChart("Words in the descriptions", "word"),
    createCountChart("CMU subjects", "subject"),
    createHistogram("Duration", "Clips", "duration", DURATION_BINS),
    createHistogram("Character height", "Clips, by their median height", "height", HEIGHT_BINS),
  );
}

const buildListFragment = (...addedFilters) => buildFragment([...getFilters(), ...addedFilters]);

function createSection(title, note, ...content) {
  return createElement("section", {}, createElement("h3", {}, title), createElement("p", { className: "note" }, note), ...content);
}

function createBarChart(title, note, rows, unit = "") {
  const maxValue = unit === "%" ? 100 : Math.max(...rows.map((row) => row.value));
  const createBar = ({ label, value, href }) =>
    createElement(href ? "a" : "div", { className: "bar", title: label, href },
      createElement("span", {}, label),
      createElement("i", { style: `width: ${(100 * value) / maxValue}%` }),
      createElement("span", {}, unit ? value.toFixed(1) + unit : formatNumber(value)));
  return createSection(title, note, ...rows.map(createBar));
}

function createCombinationSection(clips) {
  // The whole dataset's values, so that a value which none of the filtered clips has counts as missing.
  const [characters, backgrounds, views] = COMBINATION_FACETS.map((facet) =>
    filterInputs[facet].value ? [filterInputs[facet].value] : FACET_VALUES[facet]);
  const coveredKeys = new Set(clips.map((clip) => JSON.stringify(COMBINATION_FACETS.map((facet) => clip[facet]))));
  const totalCount = characters.length * backgrounds.length * views.length;
  // A generator, because the product can be far larger than the dataset.
  function* iterateMissingNames() {
    for (const character of characters) {
      for (const background of backgrounds) {
        for (const view of views) {
          const combination = [character, background, view];
          if (!coveredKeys.has(JSON.stringify(combination))) yield combination.join(" · ");
        }
      }
    }
  }
  return createSection("Combinations",
    `${formatNumber(coveredKeys.size)} of the ${formatNumber(totalCount)} combinations of character, background and view have a clip`,
    totalCount > coveredKeys.size ? createMissingList(iterateMissingNames(), totalCount - coveredKeys.size) : "",
    characters.length * views.length <= MAX_TABLE_CELL_COUNT ? createPairTable(clips, characters, views) : "");
}

function createMissingList(names, missingCount) {
  const list = createElement("ul");
  const button = createElement("button", { id: "more-combinations", onclick: appendBatch });
  function appendBatch() {
    const batchSize = Math.min(COMBINATION_BATCH_SIZE, missingCount - list.childElementCount);
    list.append(...Array.from({ length: batchSize }, () => createElement("li", {}, names.next().value)));
    const remainingCount = missingCount - list.childElementCount;
    Object.assign(button, { hidden: !remainingCount, textContent: `Show more (${formatNumber(remainingCount)} remaining)` });
  }
  appendBatch();
  return createElement("div", {},
    createElement("h4", {}, `Missing: ${formatNumber(missingCount)}`),
    createElement("div", { id: "missing-combinations" }, list, button));
}

function createPairTable(clips, characters, views) {
  const pairCounts = countBy(clips, (clip) => JSON.stringify([clip.character, clip.view]));
  const createCell = (character, view) => {
    const clipCount = pairCounts.get(JSON.stringify([character, view]));
    if (!clipCount) return createElement("td", { className: "empty" }, "0");
    const href = buildListFragment(["character", character], ["view", view]);
    return createElement("td", {}, createElement("a", { href }, formatNumber(clipCount)));
  };
  const createRow = (character) =>
    createElement("tr", {}, createElement("th", {}, character), ...views.map((view) => createCell(character, view)));
  const headerRow = createElement("tr", {}, ...["", ...views].map((view) => createElement("th", {}, view)));
  return createElement("div", {},
    createElement("h4", {}, "Clips by character and view"),
    createElement("div", { className: "scroll" }, createElement("table", {}, headerRow, ...characters.map(createRow))));
}
