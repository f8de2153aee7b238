"""Shares out the provider's count of a prompt's tokens among the prompt's parts."""

import itertools
import math
import operator
from collections.abc import Sequence

from cerb_otel.library.recording.prompts.sizes import PromptSize
from cerb_otel.model.events import Prompt
from cerb_otel.model.reply import Reply
from cerb_otel.model.usage import reported_sum

# How far off an estimate usually is, as a share of it, squared.
_COMMON_VARIANCE, _VARIABLE_VARIANCE, _MEDIA_VARIANCE = 0.14**2, 0.9**2, 0.8**2
# A step changes the sum by about this share, unless that would take too many.
_STEP, _MOST_STEPS = 0.15, 6


def put_parts_on(prompt: Prompt, size: PromptSize, reply: Reply) -> None:
    """Does nothing if there is no count, or it includes what the provider itself added."""
    total = (prompt.input or 0) + (prompt.cache_read or 0) + (prompt.cache_write or 0)
    if not total or len(reply.charges) > 1 or any((reply.uses or {}).values()):
        return
    tools, media = size.tools.tokens, _reported_media(reply, total)
    common, variable = (tools.common, *size.common), (tools.variable, *size.variable)
    estimates = sum(common), sum(variable), size.media if media is None else 0
    if not any(estimates):
        return
    of_common, of_variable, of_media = _scales(estimates, total - (media or 0))
    weights = [common[part] * of_common + variable[part] * of_variable for part in range(4)]
    weights.append(size.media * of_media if media is None else media)
    (
        prompt.tools_tokens,
        prompt.system_tokens,
        prompt.messages_tokens,
        prompt.tool_results_tokens,
        prompt.media_tokens,
    ) = _whole_shares(total, weights)
    prompt.tool_names, prompt.tool_sizes = size.tools.names or None, size.tools.sizes or None


def _reported_media(reply: Reply, total: int) -> int | None:
    """The media's tokens, where the provider counts them apart."""
    media = reply.charges[0].media if reply.charges else ()
    tokens = reported_sum(usage.prompt for _, usage in media) if media else None
    return min(tokens, total - 1) if tokens else None


def _scales(estimates: Sequence[float], total: int) -> tuple[float, float, float]:
    """What to multiply each estimate by, so that they sum to the total.

    The difference is shared by variance, so the least certain estimate takes most of it. That is
    done in steps, since an estimate's error grows and shrinks with it.
    """
    common, variable, media = estimates
    steps = min(int(abs(math.log(total / sum(estimates))) / _STEP) + 1, _MOST_STEPS)
    for steps_left in range(steps, 0, -1):
        so_far = common + variable + media
        of_common = common * common * _COMMON_VARIANCE
        of_variable = variable * variable * _VARIABLE_VARIANCE
        of_media = media * media * _MEDIA_VARIANCE
        step = so_far * ((total / so_far) ** (1 / steps_left) - 1)
        step /= of_common + of_variable + of_media
        common = max(common + step * of_common, common / 2)
        variable = variable and max(variable + step * of_variable, variable / 2)
        media = media and max(media + step * of_media, media / 2)
    rest = total / (common + variable + media)
    return (
        rest * common / (estimates[0] or 1),
        rest * variable / (estimates[1] or 1),
        rest * media / (estimates[2] or 1),
    )


def _whole_shares(total: int, weights: Sequence[float]) -> list[int]:
    """Whole numbers in these proportions, which sum exactly to the total."""
    running = list(itertools.accumulate(weights, initial=0.0))
    borders = [round(total * (each / running[-1])) for each in running]
    return [*map(operator.sub, borders[1:], borders)]
