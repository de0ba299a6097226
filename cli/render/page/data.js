// Joins the public JSON report with the pictures that are drawn of it.

function readData() {
  const { report, words, pictures, kernelNames, calls, frames } =
    JSON.parse(document.getElementById("data").textContent);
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
