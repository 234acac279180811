// The gallery, the selected clip and the notice. The state is stored in the URL fragment.
const CLIPS_PER_PAGE = 48;
const browser = { matchingClips: [], pageIndex: 0, tab: "clips" };

let saveTimer;
function saveState() {
  clearTimeout(saveTimer); // Debounce, because browsers rate-limit history.replaceState.
  const scheduledFragment = location.hash;
  saveTimer = setTimeout(() => {
    if (location.hash !== scheduledFragment) return; // A hashchange event is pending.
    const position = browser.matchingClips.length ? { clip: player.clip, frame: player.targetFrame } : {};
    history.replaceState(null, "", buildFragment(getFilters(), { tab: browser.tab, ...position }));
  }, 150);
}

function restoreState() {
  const { filters, tab, clip, frame, warnings } = parseFragment(location.hash, player.clip);
  setFilters(filters);
  browser.tab = tab;
  if (clip && clip !== player.clip) openClip(clip, frame ?? 0);
  else if (clip && frame !== null) pauseAtFrame(frame);
  applyFilters(warnings);
}

function showNotice(messages) {
  $("#notice").textContent = messages.join(" ");
  $("#notice").hidden = !messages.length;
  if (messages.length) $("#notice").scrollIntoView({ block: "nearest" });
}

function applyFilters(warnings = []) {
  const filters = getFilters();
  const clips = (browser.matchingClips = filterClips(data.clips, filters));
  const prefix = clips.length < data.clips.length ? `${formatNumber(clips.length)} of ` : "";
  $("#count").textContent = [
    `${prefix}${formatNumber(data.clips.length)} clip${data.clips.length === 1 ? "" : "s"}`,
    `${formatNumber(sumBy(clips, (clip) => clip.frameCount))} frames`,
    formatDuration(sumBy(clips, getClipSeconds)),
  ].join(" · ");
  setDisabled($("#clear"), !filters.length);
  renderChips(applyFilters);
  $("#player").hidden = $("#browser").hidden = !clips.length;
  if (!clips.length && !video.paused) togglePlayback();
  selectClip(clips.includes(player.clip) ? player.clip : clips[0]);
  renderBrowser();
  showNotice(clips.length ? warnings : [...warnings, "No clip matches these filters."]);
}

function selectClip(clip) {
  if (clip && clip !== player.clip) openClip(clip, 0);
  const index = browser.matchingClips.indexOf(clip);
  setDisabled($("#previous-clip"), index <= 0);
  setDisabled($("#next-clip"), index === browser.matchingClips.length - 1);
  browser.pageIndex = Math.floor(Math.max(0, index) / CLIPS_PER_PAGE);
  showNotice([]);
  saveState();
}

function selectAdjacentClip(offset) {
  const clip = browser.matchingClips[browser.matchingClips.indexOf(player.clip) + offset];
  if (!clip) return;
  selectClip(clip);
  if (browser.tab === "clips") renderBrowser();
}

function renderBrowser() {
  const { matchingClips, pageIndex, tab } = browser;
  const isCoverage = tab === "coverage" && matchingClips.length > 0;
  $("#show-clips").ariaPressed = tab === "clips";
  $("#show-coverage").ariaPressed = tab === "coverage";
  $("#coverage").hidden = !isCoverage;
  $("#gallery").hidden = isCoverage;
  $("#pager").hidden = isCoverage || matchingClips.length <= CLIPS_PER_PAGE;
  if (isCoverage) return renderCoverage(matchingClips);
  const startIndex = pageIndex * CLIPS_PER_PAGE;
  const endIndex = Math.min(startIndex + CLIPS_PER_PAGE, matchingClips.length);
  $("#page-range").textContent = `${formatNumber(startIndex + 1)}–${formatNumber(endIndex)} of ${formatNumber(matchingClips.length)}`;
  setDisabled($("#previous-page"), startIndex === 0);
  setDisabled($("#next-page"), endIndex === matchingClips.length);
  $("#gallery").replaceChildren(...matchingClips.slice(startIndex, endIndex).map(createCard));
}

function createCard(clip) {
  const link = createElement("a",
    { className: "card", href: buildFragment(getFilters(), { clip }), title: `${clip.id}\n${clip.description}`, ariaCurrent: clip === player.clip },
    createElement("img", { src: `clips/${clip.key}.jpg`, alt: "", loading: "lazy" }),
    createElement("b", {}, clip.description),
    createElement("span", {}, `${formatDuration(getClipSeconds(clip))} · ${clip.id}`));
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    selectClip(clip);
    startPlayback();
    for (const card of $("#gallery").children) card.ariaCurrent = card === link;
    $("#viewport").scrollIntoView({ block: "nearest" });
  };
  return link;
}

function updateBrowser(changes) {
  Object.assign(browser, changes);
  renderBrowser();
  saveState();
}

$("#filters").oninput = () => applyFilters();
$("#filters").onsubmit = (event) => event.preventDefault();
$("#clear").onclick = () => {
  setFilters([]);
  applyFilters();
};
$("#previous-clip").onclick = () => selectAdjacentClip(-1);
$("#next-clip").onclick = () => selectAdjacentClip(1);
$("#previous-page").onclick = () => updateBrowser({ pageIndex: browser.pageIndex - 1 });
$("#next-page").onclick = () => updateBrowser({ pageIndex: browser.pageIndex + 1 });
$("#show-clips").onclick = () => updateBrowser({ tab: "clips" });
$("#show-coverage").onclick = () => updateBrowser({ tab: "coverage" });
// The list that a count opens is shorter than the charts, and may be above the viewport.
$("#coverage").onclick = ({ target }) => target.closest("a") && $("nav").scrollIntoView({ block: "nearest" });
video.onseeked = () => video.paused && saveState();
window.onhashchange = restoreState;
restoreState();
