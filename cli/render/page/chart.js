// Reported against actual time, over all of a benchmark's windows.

const CHART = { height: 200, left: 64, right: 12, top: 10, bottom: 34 };

// Logarithmic where a linear scale would flatten one of the two series.
function timeScale(times) {
  const most = times.reduce((a, b) => Math.max(a, b), 1e-3);
  const least = times.reduce((a, b) => (b > 0 ? Math.min(a, b) : a), most);
  if (most < 20 * least) {
    const { step, values } = roundValues(0, 1.15 * most, 5);
    return { part: (us) => Math.max(0, us) / (1.15 * most), ticks: values.map((us) => [us, tickText(us, step)]) };
  }
  const [low, high] = [Math.floor(Math.log10(least)), Math.log10(most) + 0.2];
  const stride = Math.ceil((high - low) / 6);
  const powers = Array.from({ length: Math.floor((high - low) / stride) + 1 }, (_, i) => 10 ** (low + i * stride));
  return {
    isLogarithmic: true,
    part: (us) => Math.max(0, (Math.log10(Math.max(us, 1e-9)) - low) / (high - low)),
    ticks: powers.map((us) => [us, tickText(us, us)]),
  };
}

function drawSeries(groups, series, x, y, radius) {
  const points = groups.filter((group) => group[series]).map((group) =>
    ({ x: x(group.first + (group.count - 1) / 2).toFixed(1), ...group[series] }));
  const line = (some, value) => some.map((point) => `${point.x},${y(point[value]).toFixed(1)}`).join(" ");
  return points.length > 0 && svg("g", { class: `series ${series}` },
    svg("polygon", { points: `${line(points, "most")} ${line([...points].reverse(), "least")}` }),
    svg("polyline", { points: line(points, "median") }),
    points.length <= 60 && points.map((point) =>
      svg("circle", { cx: point.x, cy: y(point.median), r: radius }, svg("title", {}, duration(point.median)))));
}

function drawChart(benchmark, scale, fenced, width, shown, showWindow) {
  const { groups, windows } = benchmark;
  const floor = CHART.height - CHART.bottom;
  const slot = (width - CHART.left - CHART.right) / windows;
  const x = (index) => CHART.left + (index + 0.5) * slot;
  const y = (us) => floor - scale.part(us) * (floor - CHART.top);
  const across = (us) => `M${CHART.left} ${Math.round(y(us)) + 0.5}H${width - CHART.right}`;
  const numbers = windows < 5
    ? groups.map((group) => group.first + 1)
    : roundValues(1, windows, Math.min(windows - 1, Math.max(2, width / 110))).values;
  const column = Math.max(6, Math.min(slot, 28));
  return svg("svg", { width, height: CHART.height },
    scale.ticks.map(([us, text]) => [
      svg("path", { class: "grid", d: across(us) }),
      svg("text", { class: "tick", x: CHART.left - 8, y: y(us) + 4, "text-anchor": "end" }, text),
    ]),
    svg("text", { class: "tick", x: CHART.left - 8, y: CHART.height - 6, "text-anchor": "end" }, "window"),
    numbers.filter((number) => x(number - 1) < width - 4 * grouped(number).length).map((number) =>
      svg("text", { class: "tick", x: x(number - 1), y: CHART.height - 6, "text-anchor": "middle" }, grouped(number))),
    groups.filter((group) => group.escaping > 0).map((group) => svg("rect", {
      class: "escaping", x: x(group.first - 0.5), y: floor + 6, height: 5,
      width: Math.max(1, group.count * slot + (groups.length <= 60 ? -2 : 0.5)),
    })),
    fenced !== null && svg("path", { class: "fenced", d: across(fenced) }),
    drawSeries(groups, "device", x, y, 4.5),
    drawSeries(groups, "reported", x, y, 2.8),
    benchmark.drawn.map((drawn) => svg("rect", {
      class: drawn === shown ? "column shown" : "column",
      x: x(drawn.index) - column / 2, y: 0, width: column, height: floor + 2, rx: 3,
      onclick: () => showWindow(drawn),
    }, svg("title", {}, `Show window ${grouped(drawn.index + 1)}`))));
}

function chartView(data, benchmark, shown, showWindow) {
  const { groups } = benchmark;
  const fenced = data.command === "verify" ? benchmark.actual_us : null;
  const times = groups.flatMap((group) => [group.reported, group.device]).filter(Boolean)
    .flatMap(({ least, most }) => [least, most]);
  if (times.length === 0) return { node: null, draw() {} };
  const scale = timeScale([...times, fenced ?? 0]);
  const has = (series) => groups.some((group) => group[series]);
  const escaping = groups.reduce((sum, group) => sum + group.escaping, 0);
  const escapes = `work escapes from ${grouped(escaping)} of ${counted(benchmark.windows, "window")}`;
  const picture = html("div", { class: "chart", role: "img", "aria-label": `Chart of the windows' times: ${escapes}` });
  const draw = () => picture.isConnected &&
    refill(picture, drawChart(benchmark, scale, fenced, picture.clientWidth, shown, showWindow));
  whenWidthChanges(picture, draw);
  const remarks = [
    scale.isLogarithmic && "The scale is logarithmic.",
    groups[0].count > 1 && `Each point is the median of ${grouped(groups[0].count)} windows, and the band is their range.`,
    !has("device") && "The trace has no device times for the work in these windows.",
    fenced !== null && "The windows are the traced run's; the fenced time is from a run of its own.",
    benchmark.actual_reason && `Not fenced: ${benchmark.actual_reason}.`,
  ].filter(Boolean).join(" ");
  const node = html("section", { id: "chart", class: "card" },
    html("h3", {}, "Reported against actual time"), picture,
    legend([
      has("reported") && ["dot reported", "reported by the timer"],
      has("device") && ["dot device", "device busy with the window's work"],
      fenced !== null && ["line fenced", `fenced: ${duration(fenced)}`],
      escaping > 0 && ["strip escaping", escapes],
    ]),
    remarks && html("p", { class: "quiet basis" }, remarks));
  return { node, draw };
}
