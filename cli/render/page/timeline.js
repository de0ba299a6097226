// The timeline of one window: zooming, panning, and choosing an operation to read about.

const SHORTEST_VIEW_NS = 20;

function basisText(scene, benchmark, drawn) {
  if (scene.isMeasured) {
    return benchmark.kind === "event"
      ? "Times are measured, and count from the start mark. Events have no timestamps, so the marks are placed from the order and the reported time."
      : "Times are measured, and count from the start mark.";
  }
  const why = drawn.timelines.length === 1 ? "The trace has no device times for this window, as under --light. " : "";
  return `${why}This is not to scale: each operation is drawn as early as the order allows.`;
}

function hidesItsEscape({ isMeasured, escaping: { count, extent }, marks: [start, stop] }) {
  return isMeasured && count > 0 && start.begin <= extent[0] && extent[1] <= stop.begin;
}

class TimelineView {
  constructor(data, benchmark, drawn, timeline) {
    this.data = data;
    this.scene = sceneOf(timeline);
    this.view = this.scene.home;
    this.selected = null;
    this.caption = drawn.reported === null ? "timed window" : `timed: ${duration(drawn.reported)}`;
    this.details = html("div", { class: "details", "aria-live": "polite" });
    this.picture = html("div", {
      class: "picture",
      tabindex: 0,
      role: "application",
      "aria-label": "Timeline. Left and right pan, plus and minus zoom, 0 fits, n and p step through the operations.",
      onkeydown: (event) => this.onKey(event),
      onwheel: (event) => this.onWheel(event),
      onpointerdown: (event) => this.onPress(event),
      onpointermove: (event) => this.onMove(event),
      onpointerup: (event) => this.onRelease(event),
      onpointercancel: () => (this.drag = null),
      ondblclick: (event) => this.zoom(1 / 3, this.geometry.timeAt(this.pointOf(event)[0])),
    });
    const has = (look) => this.scene.items.some((item) => item.look === look);
    const missing = new Set(this.scene.arrows.map((arrow) => arrow.kind));
    const hasWaits = missing.delete("wait");
    this.node = html("div", {}, this.picture,
      legend([
        ["window", "timed window"],
        has("inside") && ["inside", "timed work"],
        has("escaping") && ["escaping", "escaping work"],
        has("other") && ["other", "other work"],
        has("label") && ["label", "NVTX range"],
        missing.size > 0 && ["line missing", [...missing].join(", ")],
        hasWaits && ["line wait", "wait"],
        ["calls", "a thread's call"],
      ]),
      html("p", { class: "quiet basis" }, basisText(this.scene, benchmark, drawn),
        hidesItsEscape(this.scene) &&
          " This time the escaping work happened to run inside the window, but nothing guarantees that.",
        this.scene.items.some((item) => item.count > 1) &&
          " This window is very large: its two ends are drawn in full, and its middle in summary."),
      this.details);
    whenWidthChanges(this.picture, () => this.draw());
    this.describe();
  }

  nameOf(item) {
    return item.count > 1 ? counted(item.count, "operation") : this.data.calls[item.call].name;
  }

  draw() {
    if (!this.picture.isConnected) return;
    this.geometry = geometryOf(this.scene, this.view, this.picture.clientWidth);
    refill(this.picture, drawScene(this.scene, this.geometry,
      { caption: this.caption, selected: this.selected, nameOf: (item) => this.nameOf(item) }));
  }

  show(from, length) {
    const [low, high] = this.scene.bounds;
    const begin = Math.max(low, Math.min(from, high - length));
    this.view = [begin, begin + length];
    this.draw();
  }

  fit() {
    this.show(this.scene.home[0], this.scene.home[1] - this.scene.home[0]);
  }

  pan(part) {
    const [from, to] = this.view;
    this.show(from + part * (to - from), to - from);
  }

  // Round `time`, or else round the chosen operation where that is in view.
  zoom(factor, time) {
    const [from, to] = this.view;
    const chosen = this.selected && (this.selected.begin + this.selected.end) / 2;
    const pivot = time ?? (chosen !== null && from < chosen && chosen < to ? chosen : (from + to) / 2);
    const [low, high] = this.scene.bounds;
    const length = Math.min(high - low, Math.max(SHORTEST_VIEW_NS, factor * (to - from)));
    this.show(pivot - ((pivot - from) * length) / (to - from), length);
  }

  select(item) {
    this.selected = item;
    this.describe();
    const [from, to] = this.view;
    if (item && (item.end < from || item.begin > to)) this.show(item.begin - (to - from) / 2, to - from);
    else this.draw();
  }

  step(direction) {
    const { items } = this.scene;
    const next = this.selected
      ? items[items.indexOf(this.selected) + direction]
      : items.find((item) => item.look !== "other" && item.begin >= this.view[0]) ?? items[0];
    if (next) this.select(next);
  }

  describe() {
    const item = this.selected;
    if (!item) {
      const key = (name) => html("kbd", {}, name);
      refill(this.details, html("p", { class: "quiet" },
        "Click a bar for its source line and stack. Drag to pan; Ctrl and the wheel, or a double click, zoom. Keys: ",
        key("←"), key("→"), " pan, ", key("+"), key("−"), " zoom, ", key("0"), " fit, ", key("n"), key("p"),
        " next and previous operation."));
      return;
    }
    const { site } = this.data.calls[item.call];
    const times = this.scene.isMeasured && [
      item.end > item.begin && `lasts ${duration((item.end - item.begin) / 1000)}`,
      item.begin !== 0 && `${duration(Math.abs(item.begin) / 1000)} ${item.begin < 0 ? "before" : "after"} the start mark`,
    ];
    const line = siteView(site);
    line.open = true;
    refill(this.details,
      html("p", {}, html("span", { class: `swatch ${item.look}` }), html("code", {}, html("b", {}, this.nameOf(item))),
        [item.meaning, times, item.count > 1 && "the first of them is this:"].flat().filter(Boolean).map((fact) => ` · ${fact}`)),
      line);
  }

  pointOf(event) {
    const { left, top } = this.picture.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  onKey(event) {
    const action = {
      ArrowLeft: () => this.pan(-0.2),
      ArrowRight: () => this.pan(0.2),
      "+": () => this.zoom(1 / 2),
      "=": () => this.zoom(1 / 2),
      "-": () => this.zoom(2),
      0: () => this.fit(),
      n: () => this.step(1),
      p: () => this.step(-1),
      Escape: () => this.select(null),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  // A plain wheel still scrolls the page. A pinch on a touchpad arrives with Ctrl.
  onWheel(event) {
    if (event.ctrlKey || event.metaKey) {
      const amount = Math.max(-50, Math.min(50, event.deltaY));
      this.zoom(Math.exp(amount / 100), this.geometry.timeAt(this.pointOf(event)[0]));
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.pan(event.deltaX / this.geometry.width);
    } else {
      return;
    }
    event.preventDefault();
  }

  onPress(event) {
    if (event.button !== 0) return;
    this.drag = { x: event.clientX, view: this.view, hasMoved: false };
    this.picture.setPointerCapture(event.pointerId);
  }

  onMove(event) {
    if (!this.drag) {
      const item = itemAt(this.scene, this.geometry, ...this.pointOf(event));
      this.picture.title = item ? shortened(this.nameOf(item), 200) : "";
      this.picture.classList.toggle("over-item", item !== null);
      return;
    }
    const moved = event.clientX - this.drag.x;
    this.drag.hasMoved ||= Math.abs(moved) > 3;
    if (!this.drag.hasMoved) return;
    const [from, to] = this.drag.view;
    this.show(from - (moved * (to - from)) / (this.geometry.width - this.geometry.left), to - from);
  }

  onRelease(event) {
    if (this.drag && !this.drag.hasMoved) this.select(itemAt(this.scene, this.geometry, ...this.pointOf(event)));
    this.drag = null;
  }
}
