"""What a trace's verdict means for the test that ended it."""

from dataclasses import dataclass
from typing import Any

import pytest

# A timing cannot hide behind these, so they matter only to a test that has one.
_HIDING_NOTHING = {
    "no-window",
    "no-cuda",
    "no-driver",
    "gpu-fault",
    "unordered-call",
    "unmatched-kernel",
}
_STRICT_XPASS = "[XPASS(strict)] "


@dataclass(frozen=True)
class Judgement:
    report: dict[str, Any]  # the JSON; it has an `error` and no verdict where the tool failed
    text: str

    @classmethod
    def of_failure(cls, error: str) -> "Judgement":
        return cls({"verdict": None, "error": error}, error)

    @property
    def causes(self) -> set[str]:
        return {cause["id"] for cause in self.report.get("causes", [])}

    @property
    def findings(self) -> list[dict[str, Any]]:
        return [each for each in self.report.get("findings", []) if each["severity"] != "note"]

    def concerns(self, may_have_timed: bool) -> bool:
        """Whether the test gets it. A timing that no test made is that of an import."""
        if self.report["verdict"] == "pass":
            return may_have_timed
        if self.report["verdict"] != "inconclusive" or self.findings:
            return True
        # The shim sees a timer even when its log is full.
        harmless = _HIDING_NOTHING if may_have_timed else _HIDING_NOTHING | {"size-limit"}
        has_timing = any(not each["library"] for each in self.report["benchmarks"])
        return has_timing or not self.causes <= harmless

    def fails(self, may_have_timed: bool) -> bool:
        return self.report["verdict"] != "pass" and self.concerns(may_have_timed)

    def fail(self, reports: list[pytest.TestReport]) -> None:
        """Fails the test, unless it has failed already or expects to. A skip excuses nothing."""
        reasons = dict.fromkeys([each["rule"] for each in self.findings] + sorted(self.causes))
        verdict = self.report["verdict"] or "no verdict"
        message = f"gaia-trace: {verdict}: {', '.join(reasons) or 'it failed'}\n\n{self.text}"
        report = next((each for each in reversed(reports) if each.when == "call"), reports[0])
        if isinstance(report.longrepr, str) and report.longrepr.startswith(_STRICT_XPASS):
            report.outcome, report.wasxfail = "passed", report.longrepr.removeprefix(_STRICT_XPASS)
        if report.passed or (report.skipped and not hasattr(report, "wasxfail")):
            report.outcome = "skipped" if hasattr(report, "wasxfail") else "failed"
            report.longrepr = message
        else:
            report.sections.append(("gaia-trace", message))
