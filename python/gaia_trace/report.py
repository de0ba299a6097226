"""The report as frozen dataclasses. Each field is the key of that name in report.schema.json."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ._record import Record


@dataclass(frozen=True, kw_only=True)
class Frame(Record):
    function: str
    file: str
    line: int
    module: str
    offset: int


@dataclass(frozen=True, kw_only=True)
class Site(Record):
    description: str
    stack: tuple[Frame, ...]
    source: str | None = None


@dataclass(frozen=True, kw_only=True)
class Finding(Record):
    rule: str
    severity: Literal["error", "warning", "note"]
    message: str
    explanation: str
    fix: str
    count: int
    benchmark: int | None
    benchmarks: tuple[int, ...] = ()
    stack: tuple[Frame, ...]
    sites: tuple[Site, ...]
    more_sites: tuple[Site, ...] = ()
    stage: str | None = None
    output: str | None = None


@dataclass(frozen=True, kw_only=True)
class Remark(Record):
    reason: str
    message: str
    count: int
    sites: tuple[Site, ...]


@dataclass(frozen=True, kw_only=True)
class Cause(Record):
    id: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Kernel(Record):
    name: str
    launches: int
    device_us: float | None
    origin: str | None = None
    share: float | None = None


@dataclass(frozen=True, kw_only=True)
class MainKernel(Record):
    name: str
    grid: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Benchmark(Record):
    key: str
    kind: str
    label: str
    harness: str
    pid: int
    windows: int
    reported_us: float | None
    actual_us: float | None
    actual_reason: str | None
    device_us: float | None
    busy: float | None = None
    main_kernel: MainKernel | None = None
    written_bytes: int | None = None
    follows_inputs: bool | None = None
    stir_reason: str | None = None
    speedup: float | None
    part: Literal["subject", "warm-up", "total"] = "subject"
    sweep: int | None = None
    caller: int = 0
    library: bool
    judged: bool
    claimed: bool
    printed: bool = False
    kernels: tuple[Kernel, ...]
    stack: tuple[Frame, ...]


@dataclass(frozen=True, kw_only=True)
class DeviceActivity(Record):
    kernels: int
    matched: int


@dataclass(frozen=True, kw_only=True)
class Provenance(Record):
    """Each GPU's clocks and other processes are in `extra`, as `gpu0_sm_mhz` and the like."""

    command: tuple[str, ...]
    gpus: tuple[str, ...]
    evidence: tuple[str, ...]
    processes: int
    device_activity: DeviceActivity
    sha256: Mapping[str, str]
    tool_version: str | None = None
    started: str | None = None
    driver: str | None = None
    cuda_version: str | None = None


@dataclass(frozen=True, kw_only=True)
class Reproducibility(Record):
    status: str
    reason: str | None
    runs: int
    input_bytes: int
    output_bytes: int
    reference: str | None


@dataclass(frozen=True, kw_only=True)
class Interval(Record):
    low: float
    high: float
    confidence: float


@dataclass(frozen=True, kw_only=True)
class Check(Record):
    gate: int
    name: str
    status: str
    detail: str


@dataclass(frozen=True, kw_only=True)
class SpeedOfLight(Record):
    least_us: float
    share: float | None
    bound_by: Literal["memory", "arithmetic"]
    bytes: int
    operations: float


@dataclass(frozen=True, kw_only=True)
class GateWorkload(Record):
    name: str
    description: str
    status: str
    max_absolute_error: float | None
    max_relative_error: float | None
    speedup: float | None
    speedup_interval: Interval | None
    candidate_us: float | None
    baseline_us: float | None
    device_speedup: float | None
    latency_speedup: float | None
    host_work_us: float | None
    launch_overhead: bool
    speed_of_light: SpeedOfLight | None


@dataclass(frozen=True, kw_only=True)
class Workload(Record):
    key: str
    location: str
    reported_us: float | None
    device_us: float | None
    outside_us: float | None
    overlap: float | None
    uploaded_bytes: int
    downloaded_bytes: int
    device_copied_bytes: int


@dataclass(frozen=True, kw_only=True)
class KernelUse(Record):
    launches: float
    device_us: float | None
    grids: tuple[tuple[int, ...], ...]


@dataclass(frozen=True, kw_only=True)
class KernelChange(Record):
    name: str
    change: Literal["gone", "added", "changed", "same"]
    baseline: KernelUse
    candidate: KernelUse


@dataclass(frozen=True, kw_only=True)
class BenchmarkPair(Record):
    baseline: Workload
    candidate: Workload
    claimed_ratio: float | None
    gain_outside: float | None
    kernels: tuple[KernelChange, ...]


@dataclass(frozen=True, kw_only=True)
class Comparison(Record):
    pairs: tuple[BenchmarkPair, ...]
    only_in_baseline: tuple[str, ...]
    only_in_candidate: tuple[str, ...]
    ratio: float | None = None
    ratio_interval: Interval | None = None


@dataclass(frozen=True, kw_only=True)
class Report(Record):
    schema: int
    verdict: Literal["pass", "reject", "inconclusive"]
    causes: tuple[Cause, ...]
    notes: tuple[str, ...]
    findings: tuple[Finding, ...]
    suppressed: tuple[Finding, ...]
    benchmarks: tuple[Benchmark, ...]
    claims_us: tuple[float, ...]
    provenance: Provenance
    set_aside: tuple[Remark, ...] = ()
    figures: tuple[str, ...] = ()
    explanations: tuple[Remark, ...] = ()

    # From verify, gate and compare.
    speedup: float | None = None
    reproducibility: Reproducibility | None = None
    comparison: Comparison | None = None
    speedup_interval: Interval | None = None
    metric: Literal["device", "latency"] | None = None
    candidate_us: float | None = None
    baseline_us: float | None = None
    device_speedup: float | None = None
    latency_speedup: float | None = None
    host_work_us: float | None = None
    launch_overhead: bool = False
    built: bool | None = None
    correct: bool | None = None
    failure: Literal["build", "exception", "crash", "fault", "hang"] | None = None
    max_absolute_error: float | None = None
    max_relative_error: float | None = None
    feedback: str = ""
    retryable: bool = False
    checks: tuple[Check, ...] = ()
    workloads: tuple[GateWorkload, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)

    # No keys of the JSON: what the tool and the program printed, the text report included.
    stdout: str = field(default="", repr=False, compare=False)
    stderr: str = field(default="", repr=False, compare=False)

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")
