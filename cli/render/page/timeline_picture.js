// Draws one stretch of a scene as SVG. What is narrower than a pixel is merged, so the number of
// nodes follows the picture's size and not the scene's.

const AXIS_HEIGHT = 46;
const ROW_HEIGHT = 22;
const CALLS_HEIGHT = 16;
const LANE_PADDING = 9;
const GROUP_HEIGHT = 20;
const CHARACTER_WIDTH = 6.7;

// Where things go, for a scene in a picture of this width that shows the times `view`.
function geometryOf(scene, [from, to], width) {
  const longestName = Math.max(...scene.lanes.map((lane) => lane.name.length));
  const left = Math.round(Math.min(longestName * CHARACTER_WIDTH + 18, 0.3 * width));
  let bottom = AXIS_HEIGHT;
  const lanes = scene.lanes.map((lane, i) => {
    const beginsGroup = lane.isHost !== scene.lanes[i - 1]?.isHost;
    const top = bottom + (beginsGroup && i > 0 ? GROUP_HEIGHT : 0);
    const rows = lane.isHost ? lane.rows * ROW_HEIGHT + CALLS_HEIGHT : Math.max(lane.rows, 1) * ROW_HEIGHT;
    bottom = top + rows + 2 * LANE_PADDING;
    const anchor = lane.isHost ? bottom - LANE_PADDING - CALLS_HEIGHT / 2 : (top + bottom) / 2;
    return { top, bottom, anchor, beginsGroup };
  });
  const scale = (width - left) / (to - from);
  return {
    left, width, lanes, from, to,
    height: bottom + 1,
    // Browsers misdraw coordinates that lie very far outside.
    x: (time) => Math.max(-1e4, Math.min(1e4 + width, left + (time - from) * scale)),
    timeAt: (x) => from + (x - left) / scale,
    rowTop: (item) => lanes[item.lane].top + LANE_PADDING + item.row * ROW_HEIGHT,
  };
}

function drawLanes(scene, geometry) {
  const { left, width } = geometry;
  return scene.lanes.map((lane, i) => {
    const { top, bottom, beginsGroup } = geometry.lanes[i];
    return [
      beginsGroup && svg("text", { class: "group", x: 0, y: top - 5 }, lane.isHost ? "HOST" : "DEVICE"),
      svg("path", { class: "rule", d: `M0 ${bottom + 0.5}H${width}${beginsGroup ? `M0 ${top + 0.5}H${width}` : ""}` }),
      svg("text", { class: "lane", x: 0, y: (top + bottom) / 2 + 4 },
        shortened(lane.name, Math.floor((left - 6) / CHARACTER_WIDTH)), svg("title", {}, lane.name)),
    ];
  });
}

function drawAxis({ from, to, left, width, height, x }) {
  const { step, values } = roundValues(from / 1000, to / 1000, Math.max(3.5, (width - left) / 110));
  return values.map((us) => {
    const at = Math.round(x(us * 1000)) + 0.5;
    return [
      svg("path", { class: "grid", d: `M${at} ${AXIS_HEIGHT - 4}V${height}` }),
      at > left + 24 && at < width - 24 &&
        svg("text", { class: "tick", x: at, y: AXIS_HEIGHT - 8, "text-anchor": "middle" }, tickText(us, step)),
    ];
  });
}

// A caption above the pixels from `begin` to `end`, kept in the picture and clear of another.
function drawCaption(look, words, [begin, end], { left, width }, other) {
  const text = end < left ? `← ${words}` : begin > width ? `${words} →` : words;
  const half = (text.length * CHARACTER_WIDTH) / 2 + 6;
  const inPicture = (x) => Math.max(left + half, Math.min(width - half, x));
  let middle = inPicture((Math.max(begin, left) + Math.min(end, width)) / 2);
  const gap = other ? half + other.half + 6 : 0;
  if (other && Math.abs(middle - other.middle) < gap) {
    const side = middle < other.middle ? -gap : gap;
    middle = [other.middle + side, other.middle - side].find((x) => x === inPicture(x));
  }
  const nodes = middle !== undefined && [
    svg("rect", { class: `caption ${look}`, x: middle - half, y: 1, width: 2 * half, height: 20, rx: 4 }),
    svg("text", { class: `caption on-${look}`, x: middle, y: 15, "text-anchor": "middle" }, text),
  ];
  return { nodes, middle, half };
}

function drawWindow(scene, geometry, caption) {
  const { height, x } = geometry;
  const [start, stop] = scene.marks.map((mark) => x(mark.begin)).sort((a, b) => a - b);
  const [begin, end] = [Math.min(start, (start + stop) / 2 - 2), Math.max(stop, (start + stop) / 2 + 2)];
  const timed = drawCaption("mark", caption, [begin, end], geometry);
  const { count, extent } = scene.escaping;
  const escapes = `${counted(count, "operation")} ${count === 1 ? "escapes" : "escape"}`;
  return [
    svg("rect", { class: "window", x: begin, y: 20, width: end - begin, height: height - 20 }),
    timed.nodes,
    count > 0 && drawCaption("escaping", escapes, extent.map(x), geometry, timed).nodes,
  ];
}

// Spans of pixels, joined where they touch, as one path for each look.
function drawSlivers(slivers, kind) {
  const paths = new Map(["other", "label", "inside", "escaping", "mark"].map((look) => [look, ""]));
  const open = new Map();
  const close = ({ look, begin, end, y, height }) =>
    paths.set(look, `${paths.get(look)}M${begin.toFixed(1)} ${y}H${end.toFixed(1)}v${height}H${begin.toFixed(1)}z`);
  for (const sliver of slivers) {
    const key = sliver.look + sliver.y;
    const last = open.get(key);
    if (last && sliver.begin >= last.begin && sliver.begin <= last.end) {
      last.end = Math.max(last.end, sliver.end);
    } else {
      if (last) close(last);
      open.set(key, sliver);
    }
  }
  open.forEach(close);
  return [...paths].map(([look, d]) => d && svg("path", { class: `${kind} ${look}`, d }));
}

function drawItems(lane, geometry, nameOf) {
  const { from, to, left, width, x } = geometry;
  const slivers = [];
  const wide = [];
  for (const item of lane.items) {
    if (item.end < from || item.begin > to) continue;
    const [begin, end] = [Math.max(x(item.begin), left - 4), Math.min(x(item.end), width + 4)];
    const [y, height] = [geometry.rowTop(item) + 1, ROW_HEIGHT - 2];
    if (end - begin < 4) {
      slivers.push({ look: item.look, begin, end: Math.max(end, begin + 2), y, height });
      continue;
    }
    const room = Math.floor((end - begin - 12) / CHARACTER_WIDTH);
    wide.push(
      svg("rect", { class: `bar ${item.look}`, x: begin, y, width: end - begin - 1, height, rx: 3 }),
      room >= 4 && svg("text", { class: `name on-${item.look}`, x: Math.max(begin, left) + 5, y: y + 14 },
        shortened(nameOf(item), room)));
  }
  return [wide, drawSlivers(slivers, "bar")];
}

function drawCalls(lane, { anchor }, { from, to, left, x }) {
  const visible = lane.calls.filter((item) => item.submitted + (item.submitting ?? 0) >= from && item.submitted <= to);
  const latest = lane.calls.filter((item) => item.look !== "other")
    .reduce((time, item) => Math.max(time, item.submitted), -Infinity);
  if (visible.length === 0 && Number.isFinite(latest) && latest < from) {
    return svg("text", { class: "tick", x: left + 4, y: anchor + 4 }, "← the calls were made earlier");
  }
  return drawSlivers(visible.map((item) => ({
    look: item.look,
    begin: x(item.submitted) - 1,
    end: x(item.submitted + (item.submitting ?? 0)) + 1,
    y: anchor - CALLS_HEIGHT / 2,
    height: CALLS_HEIGHT,
  })), "call");
}

// It leaves and arrives along the lanes' edges, where no bar hides it.
function drawArrow({ kind, from, to }, geometry) {
  const [x1, x2] = [geometry.x(from.time), geometry.x(to.time)];
  const [source, target] = [geometry.lanes[from.lane], geometry.lanes[to.lane]];
  const down = target.anchor >= source.anchor ? 1 : -1;
  const isMissing = kind !== "wait";
  const y1 = source.anchor + (down * ROW_HEIGHT) / 2;
  const y2 = target.anchor - (down * ROW_HEIGHT) / 2;
  const head = isMissing ? 4.5 : 3;
  const neck = y2 - down * 1.5 * head;
  const level = isMissing ? y2 - down * (LANE_PADDING + 2) : (y1 + neck) / 2;
  const bend = Math.min(6, Math.abs(x2 - x1) / 2) * Math.sign(x2 - x1);
  const d = isMissing
    ? `M${x1} ${source.anchor}V${level - down * 6}q0 ${down * 6} ${bend} ${down * 6}H${x2 - bend}q${bend} 0 ${bend} ${down * 4}`
    : `M${x1} ${y1}C${x1} ${level} ${x2} ${level} ${x2} ${neck}`;
  const [begin, end] = [Math.max(Math.min(x1, x2), geometry.left), Math.min(Math.max(x1, x2), geometry.width)];
  return {
    node: svg("g", { class: `arrow ${isMissing ? "missing" : "wait"}` },
      svg("path", { class: "shaft", d }),
      svg("path", { class: "head", d: `M${x2} ${y2}L${x2 - head} ${neck}H${x2 + head}z` })),
    caption: isMissing && end >= begin && { kind, begin, end, level },
  };
}

// One caption is enough: it goes on the middle one of the missing arrows.
function drawArrows(scene, geometry) {
  const arrows = scene.arrows.map((arrow) => drawArrow(arrow, geometry));
  const captions = arrows.map((arrow) => arrow.caption).filter(Boolean).sort((a, b) => a.level - b.level);
  const caption = captions[Math.floor(captions.length / 2)];
  const nodes = arrows.map((arrow) => arrow.node).reverse();
  if (!caption) return nodes;
  const half = (caption.kind.length * CHARACTER_WIDTH) / 2 + 7;
  const fits = caption.end - caption.begin > 2 * half + 20;
  const beside = caption.end + 2 * half + 8 < geometry.width ? caption.end + half + 8 : caption.begin - half - 8;
  const x = fits ? (caption.begin + caption.end) / 2 : beside;
  return [
    nodes,
    svg("rect", { class: "missing-caption", x: x - half, y: caption.level - 9, width: 2 * half, height: 18, rx: 9 }),
    svg("text", { class: "missing-caption", x, y: caption.level + 4, "text-anchor": "middle" }, caption.kind),
  ];
}

function drawMarks(scene, geometry) {
  return scene.marks.map((mark, i) => {
    const { top, bottom } = geometry.lanes[mark.lane];
    const serif = i === 0 ? 5 : -5;
    const x = geometry.x(mark.begin) - Math.sign(serif) * 2;
    return svg("path", { class: "bracket", d: `M${x + serif} ${top + 3}H${x}V${bottom - 3}h${serif}` });
  });
}

function drawSelection(item, geometry) {
  const [begin, end, y] = [geometry.x(item.begin), geometry.x(item.end), geometry.rowTop(item)];
  const hasCall = item.thread !== undefined && item.thread !== item.lane;
  return [
    hasCall && svg("path", {
      class: "launch", d: `M${geometry.x(item.submitted)} ${geometry.lanes[item.thread].anchor}L${begin} ${y}`,
    }),
    svg("rect", { class: "selection", x: begin - 2, y: y - 1, width: end - begin + 4, height: ROW_HEIGHT + 2, rx: 4 }),
  ];
}

function drawScene(scene, geometry, { caption, nameOf, selected }) {
  const { left, width, height } = geometry;
  return svg("svg", { width, height, "aria-hidden": "true" },
    drawLanes(scene, geometry),
    svg("svg", { x: left, width: width - left, height, viewBox: `${left} 0 ${width - left} ${height}` },
      drawWindow(scene, geometry, caption),
      scene.isMeasured && drawAxis(geometry),
      scene.lanes.map((lane, i) => [
        drawItems(lane, geometry, nameOf),
        lane.isHost && drawCalls(lane, geometry.lanes[i], geometry),
      ]),
      drawArrows(scene, geometry),
      drawMarks(scene, geometry),
      selected && drawSelection(selected, geometry)));
}

// The bar, mark or call nearest to a point, within a few pixels.
function itemAt(scene, geometry, x, y) {
  const index = geometry.lanes.findIndex(({ top, bottom }) => top <= y && y < bottom);
  if (index < 0 || x < geometry.left) return null;
  let nearest = { item: null, distance: 6 };
  const consider = (item, begin, end, top, height) => {
    const distance = Math.max(geometry.x(begin) - x, x - geometry.x(end), 0) + Math.max(top - y, y - top - height, 0) / 2;
    if (distance <= nearest.distance) nearest = { item, distance };
  };
  const { items, calls } = scene.lanes[index];
  for (const item of items) consider(item, item.begin, item.end, geometry.rowTop(item), ROW_HEIGHT);
  for (const item of calls) {
    consider(item, item.submitted, item.submitted, geometry.lanes[index].anchor - CALLS_HEIGHT / 2, CALLS_HEIGHT);
  }
  for (const mark of scene.marks) {
    if (mark.lane === index) consider(mark, mark.begin, mark.end, geometry.rowTop(mark), ROW_HEIGHT);
  }
  return nearest.item;
}
