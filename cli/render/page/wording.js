// Figures and names, as the terminal words them.

// Below this, a ratio between the two times is noise and tracer overhead.
const RATIO_WORTH_SHOWING = 1.5;

const grouped = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

function duration(us) {
  if (us === null) return "";
  if (us >= 1e6) return `${(us / 1e6).toFixed(2)} s`;
  if (us >= 1e3) return `${(us / 1e3).toFixed(2)} ms`;
  return `${us >= 1 ? us.toFixed(1) : Number(us.toPrecision(2))} µs`;
}

function understatement({ reported_us: reported, actual_us: actual }) {
  if (!(reported > 0) || actual < RATIO_WORTH_SHOWING * reported) return "";
  return `${(actual / reported).toFixed(actual < 10 * reported ? 1 : 0)}×`;
}

function shortened(text, characters) {
  if (text.length <= characters) return text;
  return [...text.slice(0, 2 * characters)].slice(0, characters - 1).join("") + "…";
}

// Round values between two others, about `count` of them.
function roundValues(low, high, count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= (high - low) / count);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return { step, values: Array.from({ length }, (_, i) => (first + i) * step) };
}

// With as many digits as tell it from its neighbours, `step` away.
function tickText(us, step) {
  if (us === 0) return "0";
  const [size, unit] = step >= 2e5 ? [1e6, "s"] : step >= 200 ? [1e3, "ms"] : [1, "µs"];
  const digits = Math.max(0, -Math.floor(Math.log10(step / size) + 1e-9));
  return `${(us / size).toFixed(digits).replace("-", "−")} ${unit}`;
}

function gridText([x, y, z]) {
  if (z > 1) return `(${x}, ${y}, ${z})`;
  return y > 1 ? `(${x}, ${y})` : `${x}`;
}

function benchmarkName(data, benchmark) {
  if (data.command === "gate") return benchmark.key.replace("/", ", ");
  const label = benchmark.label && `"${benchmark.label}"`;
  const size = benchmark.sweep !== null && benchmark.main_kernel && `<<<${gridText(benchmark.main_kernel.grid)}>>>`;
  return [placeOf(benchmark.stack.slice(benchmark.caller)), benchmark.harness, label, size]
    .filter(Boolean).map((part) => shortened(part, 72)).join(" ");
}

const actualName = (data) => (data.command === "verify" ? "fenced" : "the work takes");
