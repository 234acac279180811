// Plays one clip. The video element is only a decoder: every presented frame is copied to a canvas
// in the same task that draws that frame's tracks, which keeps the two synchronized.
const video = $("video");
const player = {
  clip: null,
  tracks: null,
  displayedFrame: null,
  targetFrame: 0,
  pendingFrame: null, // presented before its pixels were available
  bufferedFrame: null, // metadata of the frame in bufferCanvas
  unconfirmedFrameCount: 0,
  downloadController: null, // aborts the video's request
};

function openClip(clip, frame) {
  Object.assign(player, { clip, tracks: null, displayedFrame: null, pendingFrame: null, bufferedFrame: null });
  player.targetFrame = clampFrame(frame);
  $("#error").hidden = true;
  $("#description").textContent = clip.description;
  $("#metadata").textContent = [clip.id, clip.character, clip.background, `view ${clip.view}`, clip.split]
    .filter(Boolean).join(" · ");
  $("#scrubber").max = clip.frameCount - 1;
  $("#record").textContent = "";
  $("#frame").width += 0; // Assigning the width clears a canvas.
  $("#visibility-chart canvas").width = 0;
  drawOverlay();

  loadVideo(`clips/${clip.key}.mp4`);
  const script = createElement("script", { src: `clips/${clip.key}.js`, onload: () => script.remove() });
  script.onerror = () => clip === player.clip && showError("The tracks are missing.");
  document.head.append(script);
}

// A browser can seek in a streamed video only if the server supports Range requests, and can always
// seek in a Blob. A file:// page cannot call fetch(), and does not need to.
async function loadVideo(url) {
  player.downloadController?.abort();
  if (location.protocol === "file:") return setVideoSource(url);
  setVideoSource(null);
  const { signal } = (player.downloadController = new AbortController());
  const blob = await fetch(url, { signal }).then((response) => response.ok && response.blob()).catch(() => null);
  if (signal.aborted) return;
  // After a failure, such as a redirect to another origin, the element streams the URL or fires `error`.
  setVideoSource(blob ? URL.createObjectURL(new Blob([blob], { type: "video/mp4" })) : url);
}

function setVideoSource(url) {
  const wasPlaying = !video.paused;
  URL.revokeObjectURL(video.src);
  if (url) video.src = url;
  else video.removeAttribute("src");
  video.load();
  if (wasPlaying) startPlayback();
  updateControls();
}

const decodeBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

// The JSONP callback of clips/KEY.js.
function receiveTracks(key, { jointNames, positions, visibility, record }) {
  if (key !== player.clip.key) return;
  const coordinates = new Float32Array(decodeBase64(positions).buffer);
  const visibleFlags = decodeBase64(visibility);
  const getIndex = (frame, name) => frame * jointNames.length + jointNames.indexOf(name);
  player.tracks = {
    jointNames,
    getPosition: (frame, name) => coordinates.subarray(2 * getIndex(frame, name), 2 * getIndex(frame, name) + 2),
    isVisible: (frame, name) => jointNames.includes(name) && visibleFlags[getIndex(frame, name)] > 0,
  };
  $("#record").textContent = JSON.stringify(record, null, 2);
  drawVisibilityChart();
  drawOverlay();
}

function showError(cause) {
  $("#error").textContent = `${cause} Run \`actlets view\` again, and keep its clips directory next to this page.`;
  $("#error").hidden = false;
}

const clampFrame = (frame) => Math.max(0, Math.min(player.clip.frameCount - 1, frame));
const getFrameAtCurrentTime = () => clampFrame(Math.floor(video.currentTime * player.clip.fps + 1e-3));

function seekToFrame(frame) {
  player.targetFrame = clampFrame(frame);
  if (video.readyState === video.HAVE_NOTHING) return updateControls(); // `loadedmetadata` seeks.
  // Seek to the middle of the frame, so that rounding cannot select an adjacent one.
  video.currentTime = (player.targetFrame + 0.5) / player.clip.fps;
}

function pauseAtFrame(frame) {
  video.pause();
  seekToFrame(frame);
}

const stepFrames = (frameOffset) => pauseAtFrame(player.targetFrame + frameOffset);
// play() rejects if a pause or another clip interrupts it. An invalid file fires `error` instead.
const startPlayback = () => video.play().catch(() => {});
const togglePlayback = () => (video.paused ? startPlayback() : stepFrames(0));

function copyToCanvas(canvas, source) {
  const { videoWidth: width, videoHeight: height } = video;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  canvas.getContext("2d").drawImage(source, 0, 0, width, height);
}

function displayFrame(source, frame) {
  copyToCanvas($("#frame"), source);
  Object.assign(player, { displayedFrame: frame, unconfirmedFrameCount: 0 });
  $("#viewport").style.setProperty("--aspect", video.videoWidth / video.videoHeight);
  drawOverlay();
  updateControls();
}

function updateControls() {
  const frame = player.displayedFrame ?? player.targetFrame;
  $("#play").textContent = video.paused ? "Play" : "Pause";
  $("#scrubber").value = player.targetFrame;
  const status = video.src ? "" : "loading… ";
  $("#position").textContent = `${status}frame ${frame} / ${player.clip.frameCount - 1}`;
  $("#visibility-chart i").style.left = `${(100 * (frame + 0.5)) / player.clip.frameCount}%`;
}

function getJointColour(name, opacity = 1) {
  return `rgb(${(data.colours[name.split("_")[0]] ?? data.colours.centre).join(" ")} / ${opacity})`;
}

function drawOverlay() {
  const { tracks, displayedFrame: frame } = player;
  const canvas = $("#overlay");
  const frameCanvas = $("#frame");
  const bounds = canvas.getBoundingClientRect();
  canvas.width = Math.round(bounds.width * devicePixelRatio);
  canvas.height = Math.round(bounds.height * devicePixelRatio);
  delete canvas.dataset.frame;
  if (!tracks || frame === null) return;
  canvas.dataset.frame = frame;

  const context = canvas.getContext("2d");
  context.scale(canvas.width / frameCanvas.width, canvas.height / frameCanvas.height);
  context.translate(0.5, 0.5); // In the tracks, (0, 0) is the centre of the first pixel.
  context.lineJoin = "round";
  const cssPixelSize = frameCanvas.width / bounds.width; // in video pixels
  const hasJoint = (name) => tracks.jointNames.includes(name);
  const isOccluded = (name) => $("#visibility").checked && !tracks.isVisible(frame, name);
  const drawLine = (start, end, colour, width, dashes = []) => {
    Object.assign(context, { strokeStyle: colour, lineWidth: width * cssPixelSize });
    context.setLineDash(dashes.map((length) => length * cssPixelSize));
    context.beginPath();
    context.moveTo(...start);
    context.lineTo(...end);
    context.stroke();
  };

  for (const name of $("#trails").checked ? data.trailJoints.filter(hasJoint) : []) {
    for (let age = 0; age < Math.min(frame, data.trailFrameCount); age++) {
      const [start, end] = [frame - age - 1, frame - age].map((index) => tracks.getPosition(index, name));
      drawLine(start, end, getJointColour(name, 1 - (0.8 * age) / data.trailFrameCount), 2);
    }
  }
  for (const bone of $("#skeleton").checked ? data.bones.filter((joints) => joints.every(hasJoint)) : []) {
    const [start, end] = bone.map((name) => tracks.getPosition(frame, name));
    const dashes = bone.some(isOccluded) ? [3, 3] : [];
    drawLine(start, end, "rgb(0 0 0 / 0.45)", 3.5, dashes);
    drawLine(start, end, getJointColour("centre"), 1.5, dashes);
  }
  context.setLineDash([]);
  for (const name of $("#skeleton").checked || $("#visibility").checked ? data.joints.filter(hasJoint) : []) {
    const outlineColour = isOccluded(name) ? getJointColour(name) : "rgb(0 0 0 / 0.6)";
    Object.assign(context, { fillStyle: getJointColour(name), strokeStyle: outlineColour });
    context.lineWidth = (isOccluded(name) ? 1.5 : 1) * cssPixelSize;
    context.beginPath();
    context.arc(...tracks.getPosition(frame, name), 4 * cssPixelSize, 0, 2 * Math.PI);
    if (!isOccluded(name)) context.fill();
    context.stroke();
  }
}

function drawVisibilityChart() {
  const { clip, tracks } = player;
  const width = Math.min(clip.frameCount, 4096);
  const context = Object.assign($("#visibility-chart canvas"), { width, height: data.joints.length }).getContext("2d");
  data.joints.forEach((name, row) => {
    context.fillStyle = name.split("_")[0] in data.colours ? getJointColour(name) : "#8a949e";
    for (let x = 0; x < width; x++) {
      if (tracks.isVisible(Math.floor((x * clip.frameCount) / width), name)) context.fillRect(x, row, 1, 1);
    }
  });
}

video.onloadedmetadata = () => player.targetFrame && seekToFrame(player.targetFrame);
video.onseeking = () => (player.targetFrame = getFrameAtCurrentTime());
video.onplay = video.onpause = () => {
  video.loop = !video.paused; // With loop set, seeking to the last frame could wrap to the first.
  updateControls();
};
video.onerror = () => showError("The video is missing or corrupt, or this browser does not support H.264.");
new ResizeObserver(drawOverlay).observe($("#viewport"));
$("#joint-names").append(...data.joints.map((name) => createElement("div", {}, formatJointName(name))));
// The player is sticky only in the two-column layout, which has space for the chart.
$("#visibility-details").open = getComputedStyle($("#player")).position === "sticky";
$("#play").onclick = $("#viewport").onclick = togglePlayback;
$("#previous-frame").onclick = () => stepFrames(-1);
$("#next-frame").onclick = () => stepFrames(1);
$("#scrubber").oninput = ({ target }) => pauseAtFrame(target.valueAsNumber);
$("#skeleton").onchange = $("#trails").onchange = $("#visibility").onchange = drawOverlay;
$("#visibility-chart").onclick = ({ clientX }) => {
  const { left, width } = $("#visibility-chart").getBoundingClientRect();
  pauseAtFrame(Math.floor(((clientX - left) / width) * player.clip.frameCount));
};
