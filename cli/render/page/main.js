// Lays the page out.

function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const button = html("button", { id: "theme", onclick: () => use(root.dataset.theme !== "dark") });
  const use = (isDark) => {
    root.dataset.theme = isDark ? "dark" : "light";
    button.textContent = isDark ? "Light theme" : "Dark theme";
  };
  use(system.matches);
  system.addEventListener("change", () => use(system.matches));
  return button;
}

// That of the gravest finding; or else the one whose figure the program is likeliest to report.
function leadingBenchmark({ command, report: { verdict }, findings, benchmarks }) {
  const finding = findings.find((each) =>
    each.benchmark !== null && !each.isSuppressed && each.severity !== "note" &&
    (each.severity === "error" || benchmarks[each.benchmark].part === "subject") &&
    (verdict === "reject" || command !== "gate"));
  if (finding) return finding.benchmark;
  const weight = (each) => [
    each.claimed, each.judged && !each.library, each.part === "subject", each.kernels.length > 0, each.windows > 1,
  ].reduce((sum, holds) => 2 * sum + holds, 0);
  return benchmarks.reduce((best, each, i) => (weight(each) > weight(benchmarks[best]) ? i : best), 0);
}

function main() {
  const data = readData();
  const explorer = new Explorer(data);
  const showBenchmark = (index) => {
    explorer.showBenchmark(index);
    explorer.node.querySelector(".picture, select").focus({ preventScroll: true });
    explorer.node.scrollIntoView();
  };
  const leading = leadingBenchmark(data);
  const hasBenchmarks = data.benchmarks.length > 0;
  // A gate's figure is the speed-up in its headline, unless a finding is about its times.
  const hasFigures = data.command !== "gate" ||
    data.findings.some((each) => each.benchmark === leading && each.severity === "error");
  refill(document.querySelector("main"),
    html("div", { class: "masthead" },
      html("b", {}, data.command === "verify" ? "gaia-trace verify" : "gaia-trace"),
      html("code", { class: "quiet" }, data.report.provenance.command.join(" ")),
      themeButton()),
    verdictView(data),
    hasFigures && figuresView(data, data.benchmarks[leading]),
    findingsView(data, showBenchmark),
    comparisonView(data),
    gatesView(data),
    hasBenchmarks && explorer.node,
    benchmarksView(data, showBenchmark),
    remarksView("set-aside", "Set aside", data.report.set_aside),
    remarksView("explanations", "Windows", data.report.explanations ?? []),
    runView(data));
  if (hasBenchmarks) explorer.showBenchmark(leading);
}

main();
