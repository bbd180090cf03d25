// The offscreen page that holds tabs' sound and records it.

/** @typedef {{ media: MediaStream, speaker: AudioContext, recorder?: MediaRecorder, recorded?: Promise<Blob> }} Held */

/** By tab. @type {Map<number, Held>} */
const held = new Map();

/** @param {number} tab */
function holding(tab) {
  const found = held.get(tab);
  if (!found) throw new Error('its stream has ended');
  return found;
}

/** @type {Record<string, (request: { tab: number, stream: string }) => unknown>} */
const REQUESTS = {
  async hold({ tab, stream }) {
    const audio = /** @type {MediaTrackConstraints} */ ({ mandatory: { chromeMediaSource: 'tab', chromeMediaSourceId: stream } });
    const [media, speaker] = [await navigator.mediaDevices.getUserMedia({ audio }), new AudioContext()];
    // Capture mutes the tab.
    speaker.createMediaStreamSource(media).connect(speaker.destination);
    held.set(tab, { media, speaker });
  },

  async start({ tab }) {
    const own = holding(tab);
    const recorder = (own.recorder = new MediaRecorder(own.media, { mimeType: 'audio/webm;codecs=opus', audioBitsPerSecond: 96_000 }));
    own.recorded = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
    recorder.start();
  },

  async stop(request) {
    const { recorder, recorded } = holding(request.tab);
    recorder?.stop();
    const blob = await recorded;
    REQUESTS.drop(request);
    if (!blob?.size) throw new Error('the tab gave no sound');
    const reader = new FileReader();
    await new Promise((resolve) => ((reader.onloadend = resolve), reader.readAsDataURL(blob)));
    return String(reader.result).split(',').at(-1);
  },

  drop({ tab }) {
    const { media, speaker } = holding(tab);
    for (const track of media.getTracks()) track.stop();
    speaker.close();
    held.delete(tab);
  },
};

chrome.runtime.onMessage.addListener((request, _, respond) => {
  if (!request.audio) return false;
  Promise.resolve(request).then(REQUESTS[request.audio]).then((result) => respond({ result }), (error) => respond({ error: error.message }));
  return true;
});
