"""The loss's options, as the ops and the portable form take them."""

from typing import NamedTuple

from tf_ctc_ops._base import arguments
from tf_ctc_ops._tensorflow import checks

ON_INFEASIBLE = ("inf", "zero", "error")


class LossOptions(NamedTuple):
    """Each field is an attribute of the loss's ops; cc/core/loss_problem.h describes them."""

    on_infeasible: str = "inf"
    norm_by_times: bool = False
    merge_repeated: bool = True
    collapse_repeated: bool = False
    drop_trailing_blanks: bool = False
    delay_penalty: float = 0.0

    @classmethod
    def checked(
        cls, on_infeasible: str, norm_by_times: bool, delay_penalty: float
    ) -> "LossOptions":
        """The options that users choose, outside `compat.v1`."""
        checks.check_choice("on_infeasible", on_infeasible, ON_INFEASIBLE)
        penalty = arguments.as_delay_penalty(delay_penalty)
        return cls(on_infeasible, bool(norm_by_times), delay_penalty=penalty)
