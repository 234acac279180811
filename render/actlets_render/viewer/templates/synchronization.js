// Determines which frame a copy of the video element contains, and displays only confirmed copies.
const MAX_UNCONFIRMED_FRAME_COUNT = 3;
const MAX_CLOCK_STEP_SECONDS = 0.5; // A hidden tab gets no animation frames.
const FRAME_CALLBACK_TIMEOUT_MS = 200;
const bufferCanvas = createElement("canvas");
let animationRequestId;
let frameCallbackTimer;

// The fallback if copying is too slow for any copy to be confirmed. Playback resumes when the frame is displayed.
function suspendAfterFrame(frame) {
  video.playbackRate = 0;
  seekToFrame((frame + 1) % player.clip.frameCount);
}

// A playing video may advance between the callback and the copy. A copy is therefore buffered, and
// displayed only after the next callback confirms that its frame was presented after the copy.
function handleVideoFrame(_, { mediaTime, presentedFrames, presentationTime }) {
  video.requestVideoFrameCallback(handleVideoFrame);
  const frame = clampFrame(Math.round(mediaTime * player.clip.fps));
  const bufferedFrame = player.bufferedFrame;
  const isSuspended = video.playbackRate === 0;
  player.bufferedFrame = null;
  if (player.displayedFrame === null && video.readyState < video.HAVE_CURRENT_DATA) {
    player.pendingFrame = frame;
  } else if (video.paused || (isSuspended && frame === player.targetFrame)) {
    displayFrame(video, frame);
    video.playbackRate = video.defaultPlaybackRate;
  } else if (!isSuspended) {
    if (bufferedFrame?.presentedFrames === presentedFrames - 1 && bufferedFrame.copyTime + 1 < presentationTime) {
      displayFrame(bufferCanvas, bufferedFrame.frame);
      player.targetFrame = bufferedFrame.frame;
    } else if (++player.unconfirmedFrameCount > MAX_UNCONFIRMED_FRAME_COUNT) {
      return suspendAfterFrame(frame);
    }
    copyToCanvas(bufferCanvas, video);
    player.bufferedFrame = { frame, presentedFrames, copyTime: performance.now() };
  }
}

// The callback for a clip's first frame may run before the frame can be copied.
function displayPendingFrame() {
  if (video.paused && player.displayedFrame === null && player.pendingFrame !== null) {
    displayFrame(video, player.pendingFrame);
  }
}

// Chromium can omit the callback for a seek's frame, if it closely follows another frame.
function startFrameCallbackTimer() {
  clearTimeout(frameCallbackTimer);
  frameCallbackTimer = setTimeout(() => {
    const isStopped = video.paused || video.playbackRate === 0;
    if (!isStopped || video.seeking) return;
    displaySeekedFrame();
    video.playbackRate = video.defaultPlaybackRate;
  }, FRAME_CALLBACK_TIMEOUT_MS);
}

// In Firefox, neither requestVideoFrameCallback nor currentTime identifies the frame in a copy of a
// playing video. There, playbackRate stays 0, and playback is a series of seeks that follows the clock.
function playBySeeking() {
  let previousTime = null;
  let dueFrameCount = 0;
  const advancePlayback = (time) => {
    if (video.paused) return;
    animationRequestId = requestAnimationFrame(advancePlayback);
    if (player.displayedFrame === null) previousTime = null;
    const elapsedSeconds = Math.min((time - (previousTime ?? time)) / 1000, MAX_CLOCK_STEP_SECONDS);
    previousTime = time;
    dueFrameCount += elapsedSeconds * player.clip.fps * $("#speed").value;
    if (dueFrameCount < 1 || player.displayedFrame !== player.targetFrame) return;
    seekToFrame((player.targetFrame + Math.floor(dueFrameCount)) % player.clip.frameCount);
    dueFrameCount %= 1;
  };
  cancelAnimationFrame(animationRequestId);
  animationRequestId = requestAnimationFrame(advancePlayback);
}

function displaySeekedFrame() {
  if (!video.seeking && video.readyState >= video.HAVE_CURRENT_DATA) displayFrame(video, getFrameAtCurrentTime());
}

if (navigator.userAgent.includes("Gecko/")) {
  video.playbackRate = video.defaultPlaybackRate = 0;
  video.addEventListener("play", playBySeeking);
  for (const event of ["loadeddata", "seeked"]) video.addEventListener(event, displaySeekedFrame);
} else {
  video.requestVideoFrameCallback(handleVideoFrame);
  for (const event of ["loadeddata", "seeked"]) {
    video.addEventListener(event, displayPendingFrame);
    video.addEventListener(event, startFrameCallbackTimer);
  }
  $("#speed").onchange = ({ target }) => (video.playbackRate = video.defaultPlaybackRate = +target.value);
}
