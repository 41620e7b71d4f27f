"""The errors that only work with nnU-Net raises."""

from .._errors import Error, UsageError


class UnsupportedPlanError(UsageError):
    """A plan with a part that ctpipe cannot follow exactly. nnU-Net's own commands can."""

    __module__ = "ctpipe.nnunet"


class CasesFailedError(Error):
    """Raised after all cases were tried. `failures` has the reason for each that failed."""

    __module__ = "ctpipe.nnunet"

    def __init__(self, failures: dict[str, str]) -> None:
        super().__init__(failures)
        self.failures = failures

    def __str__(self) -> str:
        count = len(self.failures)
        lines = "".join(f"\n  {name}: {reason}" for name, reason in self.failures.items())
        return f"{count} case{'' if count == 1 else 's'} failed:{lines}"
