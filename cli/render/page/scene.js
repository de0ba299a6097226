// One timeline's data, made ready to draw: rows within lanes, and the stretch worth showing first.

// In the order of analysis::Standing.
const STANDINGS = [
  { look: "other", meaning: "not this window's work" },
  { look: "inside", meaning: "timed" },
  { look: "escaping", meaning: "escapes: it can run before the timer starts" },
  { look: "escaping", meaning: "escapes: it can still be running when the timer stops" },
  { look: "escaping", meaning: "escapes: neither mark is ordered with it" },
  { look: "escaping", meaning: "escapes: it is submitted outside the window" },
];
const MOST_ROWS = 4;

// Gives items that overlap, such as a graph's branches, rows of their own. Returns how many.
function assignRows(items) {
  const ends = [];
  for (const item of items) {
    // Consecutive kernels of one stream can overlap by a hair.
    const free = ends.findIndex((end) => end <= item.begin + (item.end - item.begin) / 10);
    item.row = free >= 0 ? free : Math.min(ends.length, MOST_ROWS - 1);
    ends[item.row] = Math.max(ends[item.row] ?? -Infinity, item.end);
  }
  return ends.length;
}

// From the first beginning to the last end; with `calls`, the calls that submit the items too.
function extentOf(items, { calls }) {
  let [low, high] = [Infinity, -Infinity];
  for (const { begin, end, submitted } of items) {
    low = Math.min(low, begin, calls ? submitted : low);
    high = Math.max(high, end, calls ? submitted : high);
  }
  return [low, Math.max(high, low + 1)];
}

function widened([low, high], before, after) {
  return [low - before * (high - low), high + after * (high - low)];
}

// The window's work and marks; its calls too, unless the host ran far ahead of the device.
function homeOf(isMeasured, items) {
  const own = items.filter((item) => !isMeasured || item.look !== "other");
  const [work, all] = [extentOf(own, { calls: false }), extentOf(own, { calls: true })];
  return widened(all[1] - all[0] <= 2.5 * (work[1] - work[0]) ? all : work, 0.05, 0.06);
}

function sceneOf(timeline) {
  const byBegin = (a, b) => a.begin - b.begin || b.end - a.end;
  const bars = timeline.bars.map(([lane, begin, end, thread, submitted, submitting, standing, call, count]) => {
    const { look, meaning } = STANDINGS[standing];
    return { lane, begin, end, thread, submitted, submitting, call, count, look, meaning, row: 0 };
  });
  const labels = timeline.labels.map((label) => ({ ...label, look: "label", meaning: "an NVTX range" }));
  const marks = [timeline.start, timeline.stop].map(({ at, submitted, call }) => ({
    lane: at.lane, begin: at.time, end: at.time, row: 0,
    thread: submitted.lane, submitted: submitted.time, call, look: "mark", meaning: "a mark of the window",
  }));
  const called = bars.concat(marks);
  const items = bars.concat(labels, marks).sort(byBegin);
  const lanes = timeline.lanes.map((lane) => ({ ...lane, items: [], calls: [] }));
  for (const item of items) {
    if (item.look !== "mark") lanes[item.lane].items.push(item);
  }
  for (const item of called) lanes[item.thread].calls.push(item);
  for (const lane of lanes) lane.rows = assignRows(lane.items);
  const escaping = bars.filter((bar) => bar.look === "escaping");
  return {
    isMeasured: timeline.isMeasured,
    arrows: timeline.arrows,
    lanes,
    marks,
    items,
    escaping: {
      count: escaping.reduce((sum, bar) => sum + bar.count, 0),
      extent: extentOf(escaping, { calls: false }),
    },
    home: homeOf(timeline.isMeasured, called),
    bounds: widened(extentOf(called, { calls: true }), 0.25, 0.25),
  };
}
