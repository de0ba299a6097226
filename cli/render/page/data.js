// Joins the public JSON report with the pictures that are drawn of it.

// Long strings are stored once.
function withStrings(value, strings) {
  if (value === null || typeof value !== "object") return value;
  if (typeof value.shared === "number") return strings[value.shared];
  for (const key of Object.keys(value)) value[key] = withStrings(value[key], strings);
  return value;
}

function readData() {
  const { pictures, strings, ...rest } = JSON.parse(document.getElementById("data").textContent);
  const { report, words, kernelNames, calls, frames } = withStrings(rest, strings);
  return {
    report,
    words,
    command: report.checks ? "gate" : report.reproducibility ? "verify" : "trace",
    findings: [...report.findings, ...report.suppressed.map((finding) => ({ ...finding, isSuppressed: true }))],
    benchmarks: report.benchmarks.map((benchmark, i) => ({
      ...benchmark,
      groups: pictures[i].groups,
      drawn: pictures[i].windows,
      kernels: benchmark.kernels.map((kernel, k) => ({ ...kernel, shortName: kernelNames[i][k] })),
    })),
    calls: calls.map(({ name, description, stack }) =>
      ({ name, site: { description, stack: stack.map((index) => frames[index]) } })),
  };
}
