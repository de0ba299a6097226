// Chooses the benchmark, window and layout on show, and holds their timeline, chart and kernels.

function chooser(label, options, chosen, choose) {
  return html("select", { "aria-label": label, onchange: ({ target }) => choose(options[target.selectedIndex][0]) },
    options.map(([value, text]) => html("option", { selected: value === chosen }, text)));
}

class Explorer {
  constructor(data) {
    this.data = data;
    this.prefersOrder = false;
    this.node = html("section", { id: "explorer" });
  }

  showBenchmark(index) {
    this.benchmark = this.data.benchmarks[index];
    this.showWindow(this.benchmark.drawn[0]);
  }

  showWindow(drawn) {
    const { data, benchmark } = this;
    const focused = this.node.contains(document.activeElement) && document.activeElement.getAttribute("aria-label");
    const timeline = drawn?.timelines.at(this.prefersOrder ? -1 : 0);
    const view = drawn && new TimelineView(data, benchmark, drawn, timeline);
    const chart = chartView(data, benchmark, drawn, (other) => this.showWindow(other));
    refill(this.node, html("h2", {}, "Timeline"),
      html("section", { id: "timeline", class: "card" },
        html("div", { class: "controls" }, this.benchmarkChooser(), drawn && [
          this.windowChooser(drawn), this.layoutChooser(drawn, timeline), this.zoomButtons(view),
        ]),
        view?.node ?? html("p", { class: "quiet" },
          "To stay small, this page draws no window of this benchmark. Choose it with --benchmark.")),
      chart.node, kernelsView(benchmark));
    view?.draw();
    chart.draw();
    [...this.node.querySelectorAll("[aria-label]")].find((node) => node.getAttribute("aria-label") === focused)?.focus();
  }

  benchmarkChooser() {
    const options = this.data.benchmarks.map((each, i) => [i, benchmarkName(this.data, each)]);
    const chosen = this.data.benchmarks.indexOf(this.benchmark);
    if (options.length === 1) return html("code", {}, options[0][1]);
    const numbered = options.map(([i, name]) => [i, `${i + 1}. ${name}`]);
    return chooser("Benchmark", numbered, chosen, (index) => this.showBenchmark(index));
  }

  windowChooser(drawn) {
    const options = [...this.benchmark.drawn].sort((a, b) => a.index - b.index).map((each) => [
      each,
      `window ${grouped(each.index + 1)} of ${grouped(this.benchmark.windows)}` +
        (each.reason && this.benchmark.windows > 1 ? ` (${each.reason})` : ""),
    ]);
    return chooser("Window", options, drawn, (other) => this.showWindow(other));
  }

  layoutChooser(drawn, shown) {
    return drawn.timelines.length > 1 && html("span", { class: "joined" }, drawn.timelines.map((timeline) => {
      const name = timeline.isMeasured ? "As measured" : "As the order allows";
      const choose = () => {
        this.prefersOrder = !timeline.isMeasured;
        this.showWindow(drawn);
      };
      return html("button", { "aria-label": name, "aria-pressed": String(timeline === shown), onclick: choose }, name);
    }));
  }

  zoomButtons(view) {
    return html("span", { class: "joined zoom" },
      html("button", { "aria-label": "Zoom out", onclick: () => view.zoom(2) }, "−"),
      html("button", { "aria-label": "Zoom in", onclick: () => view.zoom(1 / 2) }, "+"),
      html("button", { onclick: () => view.fit() }, "Fit"));
  }
}
