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

function extentOf(times) {
  return times.reduce(([low, high], time) => [Math.min(low, time), Math.max(high, time)], [0, 1]);
}

function widened([low, high], before, after) {
  return [low - before * (high - low), high + after * (high - low)];
}

// The window's work and marks; its calls too, unless the host ran far ahead of the device.
function homeOf({ isMeasured, start, stop }, bars) {
  const own = bars.filter((bar) => !isMeasured || bar.look !== "other");
  const work = extentOf([stop.at.time, ...own.flatMap((bar) => [bar.begin, bar.end])]);
  const all = extentOf([...work, start.submitted.time, stop.submitted.time, ...own.map((bar) => bar.submitted)]);
  return widened(all[1] - all[0] <= 2.5 * (work[1] - work[0]) ? all : work, 0.05, 0.06);
}

function sceneOf(timeline) {
  const byBegin = (a, b) => a.begin - b.begin || b.end - a.end;
  const bars = timeline.bars.map(([lane, begin, end, thread, submitted, submitting, standing, call, count]) =>
    ({ lane, begin, end, thread, submitted, submitting, call, count, ...STANDINGS[standing] }));
  const labels = timeline.labels.map((label) => ({ ...label, look: "label", meaning: "an NVTX range" }));
  const marks = [timeline.start, timeline.stop].map(({ at, submitted, call }) => ({
    lane: at.lane, begin: at.time, end: at.time, row: 0,
    thread: submitted.lane, submitted: submitted.time, call, look: "mark", meaning: "a mark of the window",
  }));
  const lanes = timeline.lanes.map((lane) => ({ ...lane, items: [], calls: [] }));
  for (const item of [...bars, ...labels].sort(byBegin)) lanes[item.lane].items.push(item);
  for (const item of [...bars, ...marks]) lanes[item.thread].calls.push(item);
  for (const lane of lanes) lane.rows = assignRows(lane.items);
  const home = homeOf(timeline, bars);
  const everything = [...bars, ...marks].flatMap((item) => [item.begin, item.end, item.submitted]);
  return {
    isMeasured: timeline.isMeasured,
    arrows: timeline.arrows,
    lanes,
    marks,
    items: [...bars, ...labels, ...marks].sort(byBegin),
    home,
    bounds: widened(extentOf([...home, ...everything]), 0.25, 0.25),
  };
}
