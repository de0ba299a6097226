// The parts of the page that are words and tables: verdict, findings, gates and provenance.

function verdictView(data) {
  const [reason, ...further] = data.words.headline.trim().split("\n").map((line) => line.trim());
  return html("header", { id: "verdict" },
    html("h1", {}, html("span", { class: `badge ${data.report.verdict}` }, data.report.verdict.toUpperCase()),
      " ", html("span", {}, reason[0].toUpperCase() + reason.slice(1))),
    further.map((line) => html("p", {}, line)),
    data.report.causes.map(({ id, message }) => html("p", { class: "cause" },
      html("code", { class: "tag warning" }, id), " ", message)));
}

// The two times of one benchmark, to scale.
function figuresView(data, benchmark) {
  if (!benchmark || benchmark.reported_us === null) return null;
  const longest = Math.max(benchmark.reported_us, benchmark.actual_us ?? 0, 1e-9);
  const ratio = understatement(benchmark);
  const row = (name, us, look) => {
    const bar = html("span", { class: `meter ${look}` });
    bar.style.width = `${(100 * us) / longest}%`;
    return [html("span", {}, name), html("b", {}, duration(us)), html("span", {}, bar)];
  };
  return html("section", { id: "figures", class: "card", "aria-label": "Reported and actual time" },
    html("div", {},
      html("p", { class: "quiet" }, html("code", {}, benchmarkName(data, benchmark)),
        ` · median of ${counted(benchmark.windows, `${benchmark.kind} window`)}`),
      html("div", { class: "meters" },
        row("reported", benchmark.reported_us, "reported"),
        benchmark.actual_us !== null && row(actualName(data), benchmark.actual_us, "device"))),
    ratio && html("p", { class: "ratio" }, html("b", {}, ratio), "the reported time"));
}

// In the order of each group's first item.
function grouping(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups.values()];
}

function findingView(data, finding, showBenchmark) {
  const isDrawn = data.benchmarks[finding.benchmark]?.drawn.length > 0;
  return html("article", { class: `card finding ${finding.severity}` },
    html("h3", {},
      html("code", { class: `tag ${finding.severity}` }, `${finding.severity}: ${finding.rule}`),
      " ", html("span", {}, finding.message)),
    finding.explanation && html("p", {}, finding.explanation),
    finding.sites.map((site) => siteView(site)),
    finding.more_sites.length > 0 && [
      html("p", { class: "quiet" }, `and likewise from ${counted(finding.more_sites.length, "more line")}:`),
      firstFew(finding.more_sites, 3, "line", (site) => siteView(site)),
    ],
    finding.benchmarks.length > 1 &&
      html("p", { class: "quiet" }, `It shows in ${counted(finding.benchmarks.length, "benchmark")}.`),
    finding.output && html("pre", { tabindex: 0 }, finding.output.trimEnd()),
    finding.fix && html("p", { class: "fix" }, html("b", {}, "Fix"), html("span", {}, finding.fix)),
    isDrawn && data.benchmarks.length > 1 &&
      html("button", { class: "link", onclick: () => showBenchmark(finding.benchmark) },
        `Timeline of ${benchmarkName(data, data.benchmarks[finding.benchmark])}`));
}

const isLibrarysFinding = (data, finding) => Boolean(data.benchmarks[finding.benchmark]?.library);

function findingsView(data, showBenchmark) {
  if (data.findings.length === 0) return null;
  const cards = (findings) => firstFew(findings, 4, "finding", (each) => findingView(data, each, showBenchmark));
  const aside = (findings, what) => findings.length > 0 &&
    disclosure({ class: "more" }, `${counted(findings.length, "finding")} ${what}`, () => cards(findings));
  const standing = data.findings.filter((finding) => !finding.isSuppressed);
  return html("section", { id: "findings" }, html("h2", {}, "Findings"),
    cards(standing.filter((finding) => !isLibrarysFinding(data, finding))),
    aside(standing.filter((finding) => isLibrarysFinding(data, finding)), "in libraries' own benchmarks"),
    aside(data.findings.filter((finding) => finding.isSuppressed), "suppressed"));
}

// Each reason once, with its places beneath it.
function remarksView(id, title, remarks) {
  if (remarks.length === 0) return null;
  const placeView = ({ count, sites }) => html("div", { class: "remark" },
    [...sites].reverse().filter((site) => site.stack.length > 0).map((site) => siteView(site)),
    count > 1 && html("p", { class: "quiet" }, counted(count, "time")));
  return html("section", { id }, html("h2", {}, title),
    grouping(remarks, (remark) => remark.reason).map((alike) => html("article", { class: "card" },
      html("p", {}, html("code", { class: "tag note" }, alike[0].reason), " ", alike[0].message),
      firstFew(alike, 3, "line", placeView))));
}

function comparisonView(data) {
  return data.words.comparison && html("section", { id: "comparison" },
    html("h2", {}, "Against the baseline"),
    html("pre", { class: "card", tabindex: 0 }, data.words.comparison.trimEnd()));
}

function gateView(title, checks) {
  return html("section", { class: "card gate" }, html("h3", {}, title),
    checks.length === 0 && html("p", { class: "quiet" }, "Not run."),
    html("ul", {}, checks.map(({ status, name, detail }) => html("li", {},
      html("code", { class: `tag ${{ pass: "pass", fail: "error", warn: "warning" }[status] ?? "note"}` }, status),
      html("span", {}, html("b", {}, name), " ", html("span", { class: "quiet" }, detail))))));
}

function gatesView(data) {
  if (data.command !== "gate") return null;
  return html("section", { id: "gates" }, html("h2", {}, "Gates"), html("div", { class: "pair" },
    ["Gate one: correctness", "Gate two: timing"].map((title, i) =>
      gateView(title, data.report.checks.filter((check) => check.gate === i + 1)))));
}

function kernelsView(benchmark) {
  const weight = (kernel) => (kernel.device_us ?? 0) * kernel.launches;
  const kernels = [...benchmark.kernels].sort((a, b) => weight(b) - weight(a));
  if (kernels.length === 0) return null;
  const withOrigin = kernels.some((kernel) => kernel.origin);
  const kernelTable = (some) => table(
    ["kernel", ...(withOrigin ? ["whose"] : []), "#launches", "#mean time"],
    some.map((kernel) => [
      html("code", { title: kernel.name }, kernel.shortName),
      ...(withOrigin ? [kernel.origin] : []),
      grouped(kernel.launches),
      duration(kernel.device_us),
    ]));
  const rest = kernels.slice(8);
  return html("section", { id: "kernels", class: "card" }, html("h3", {}, "Kernels in the windows"),
    kernelTable(kernels.slice(0, 8)),
    rest.length > 0 && disclosure({ class: "more" }, counted(rest.length, "more kernel"), () => kernelTable(rest)));
}

function benchmarksView(data, showBenchmark) {
  if (data.benchmarks.length < 2) return null;
  const remarks = (benchmark, i) => [
    ...new Set(data.findings.filter((f) => f.benchmarks.includes(i) && !f.isSuppressed).map((f) => f.rule)),
    benchmark.speedup !== null && `speed-up ${benchmark.speedup.toFixed(2)}×`,
    benchmark.part !== "subject" && benchmark.part,
    benchmark.claimed && "claimed",
    benchmark.printed && "printed",
    !benchmark.judged && "not judged",
  ].filter(Boolean).join(", ");
  const benchmarkTable = (entries) => table(
    ["benchmark", "#windows", "#reported", `#${actualName(data)}`, "#ratio", "remarks"],
    entries.map(([i, benchmark]) => [
      html("button", { class: "link", onclick: () => showBenchmark(i) }, benchmarkName(data, benchmark)),
      `${grouped(benchmark.windows)} ${benchmark.kind}`,
      duration(benchmark.reported_us),
      duration(benchmark.actual_us),
      understatement(benchmark),
      remarks(benchmark, i),
    ]));
  const aside = (entries, summary) =>
    entries.length > 0 && disclosure({ class: "more" }, summary, () => benchmarkTable(entries));
  const own = [...data.benchmarks.entries()].filter(([, each]) => !each.library && each.part === "subject");
  const folded = [...data.benchmarks.entries()].filter(([, each]) => each.part !== "subject");
  const libraries = [...data.benchmarks.entries()].filter(([, each]) => each.library);
  return html("section", { id: "benchmarks" }, html("h2", {}, "All benchmarks"),
    html("div", { class: "card" },
      own.length > 0 && benchmarkTable(own.slice(0, 20)),
      aside(own.slice(20), counted(own.length - 20, "more benchmark")),
      aside(folded, `Warm-ups, estimates, totals and time limits: ${grouped(folded.length)}`),
      aside(libraries, `${counted(libraries.length, "benchmark")} that libraries ran for themselves`)));
}

function runView(data) {
  const { figures } = data.report;
  const { command, gpus, evidence, sha256, ...others } = data.report.provenance;
  const properties = [
    ...Object.entries(others).filter(([, value]) => typeof value === "string"),
    ...Object.entries(sha256).map(([file, digest]) => [`sha256:${file}`, digest]),
  ];
  const facts = (pairs) => html("dl", {}, pairs.filter(([, value]) => value).map(([key, value]) =>
    [html("dt", {}, key), html("dd", {}, html("code", {}, value))]));
  return html("section", { id: "run" }, html("h2", {}, "The run"), html("div", { class: "card" },
    data.words.repeats && html("p", {}, data.words.repeats),
    data.report.notes.map((note) => html("p", {}, html("code", { class: "tag note" }, "note"), " ", note)),
    facts([
      ["command", command.join(" ")],
      ["GPU", gpus.join(", ")],
      ["evidence", evidence.join(", ")],
      ["claimed", data.report.claims_us.map(duration).join(", ")],
      ...Object.entries(data.report.settings ?? {}),
    ]),
    figures.length > 0 && disclosure({ class: "more" }, counted(figures.length, "printed figure"),
      () => html("p", {}, html("code", {}, figures.join(", ")))),
    disclosure({ class: "more" }, "Versions, clocks and file hashes", () => facts(properties))));
}
