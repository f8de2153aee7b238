"""Decides which record of a request counts, when there are several.

Our own event counts before any span. Of spans, the one nearest the wire counts, and takes from the
others the figures that it lacks.
"""

from collections.abc import Iterator

from cerb_otel.app.model.spans import WRITER_PREFIX, Figures, Span
from cerb_otel.app.store.traces.forest import Forest, Node, shape_of, shape_of_span
from cerb_otel.model.record import Record
from cerb_otel.model.usage import reported_sum

# Two instrumentations in one process do not read the clock alike.
_SLACK_NS = 50 * 10**6
# How long after its request a span may end.
_LONGEST_LAG_NS = 2 * 10**9
# Some local servers number their replies up to 999, so a short id alone proves nothing.
_SHORT_ID = len("chatcmpl-999")
_MOST_LAYERS = 8


def _nearest(column: str, side: str) -> str:
    order = "DESC" if side == "<=" else "ASC"
    return f"""SELECT * FROM (
        SELECT key, scope, start_ns, end_ns, '{column}' AS matched FROM spans
        WHERE {column} = :{column} AND start_ns {side} :start ORDER BY start_ns {order} LIMIT 8)"""


_NEAR = " UNION ALL ".join(_nearest(c, side) for c in ("reply", "shape") for side in ("<=", ">"))
_OVERLAPPING = f"""SELECT DISTINCT key FROM ({_NEAR})
    WHERE key != :key AND start_ns <= :end AND end_ns >= :start
        AND (matched = 'reply' OR scope != :scope)"""
_LIKE_OUR_EVENT = f"SELECT DISTINCT key FROM ({_NEAR}) WHERE matched = 'reply' OR end_ns >= :end"
_OUR_REPLIES = "SELECT time_ns FROM events WHERE reply = ? LIMIT 16"
# Of the latest calls before a span's end. The limit keeps a burst of failed spans linear.
_OUR_CALLS = f"""SELECT 1 FROM calls JOIN writers ON writers.key = calls.writer
    WHERE calls.time_ns <= :until AND calls.time_ns > max(:since - 1, ifnull((
            SELECT time_ns FROM calls WHERE time_ns BETWEEN :since AND :until AND status NOT NULL
            ORDER BY time_ns DESC LIMIT 1 OFFSET 500), 0))
        AND status NOT NULL AND iif(:failed,
            status != 200 AND model = :model,
            input + ifnull(cache_read, 0) + ifnull(cache_write, 0) = :prompt
                AND ifnull(output, 0) + ifnull(reasoning, 0) = :generated)
        AND writers.id NOT LIKE '{WRITER_PREFIX}%'
        AND (:service IS NULL OR service = :service
            OR writers.run = (SELECT key FROM runs WHERE id = :run)
            OR EXISTS (SELECT 1 FROM run_traces WHERE run = writers.run AND id = :trace))
        AND (:reply IS NULL OR (
            SELECT reply FROM events WHERE writer = calls.writer AND seq = calls.seq) IS NULL)
    LIMIT 1"""


def may_be_one_request(outer: Span, inner: Span) -> bool:
    """Whether a span and one inside it may record the same request.

    For one span inside another. A framework may make up a reply id of its own.
    """
    ids = {outer.figures.reply_id, inner.figures.reply_id} - {None}
    is_alike = outer.scope != inner.scope and shape_of_span(outer) == shape_of_span(inner)
    return outer.role == inner.role and (len(ids) < 2 or is_alike)


class Twins:
    def __init__(self, forest: Forest) -> None:
        self._forest, self._db = forest, forest.db
        self._beside: dict[Node, list[Node]] = {}

    def touched_by(self, node: Node) -> Iterator[Node]:
        """The requests that may count differently, now that this one is new or has moved."""
        yield from self._twins_beside(node)
        if node.group is not None:
            group, where = "trace = ? AND grouped = ?", (node.trace_key, node.group)
            before = "AND start_ns < ? ORDER BY start_ns DESC LIMIT 1"
            near = self._forest.select(f"{group} {before}", *where, node.span.start_ns)
            near += self._forest.select(f"{group} AND NOT failed LIMIT 2", *where)
            for each in near:
                yield each
                yield from self._inner(each)
            for outer in self._outer(node)[:1]:
                yield outer
                yield from self._twins_beside(outer)

    def like_our_event(self, record: Record) -> Iterator[Node]:
        """The spans that may be of the same request as one of our own events."""
        get = record.attributes.get
        prompt = reported_sum(get(f"tokens.{n}") for n in ("input", "cache_read", "cache_write"))
        generated = reported_sum(get(f"tokens.{name}") for name in ("output", "reasoning"))
        shape = shape_of(prompt, generated, get("status", 200) != 200, get("model_id"))
        start, end = record.time_ns, record.time_ns - _SLACK_NS
        values = {"reply": get("reply.id"), "shape": shape, "start": start, "end": end}
        for node in self._forest.query(_LIKE_OUR_EVENT, values):
            yield node
            yield from self._inner(node)

    def merged(self, node: Node) -> tuple[Figures, bool] | None:
        """Its figures and whether it failed, or None if another span counts in its place."""
        outers = self._outer(node)
        if self._inner(node) or any(map(self._was_retried, (node, *outers))):
            return None
        beside = [t for t in _likeliest(node, self._twins_beside(node)) if not self._inner(t)]
        if any(_depth(twin) > _depth(node) for twin in beside):
            return None
        figures, failed, is_alone = node.span.figures, node.span.failed, True
        for inner, outer in zip((node, *outers), outers, strict=False):
            theirs = outer.span.figures
            is_alone = is_alone and not self._has_company(inner)
            if not is_alone:
                # It holds several calls, so its usage is their sum.
                theirs = Figures(theirs.model, provider=theirs.provider)
            elif failed and theirs.has_usage and not outer.span.failed:
                # It fell back on a client that makes no span.
                figures, failed = Figures(), False
            figures = figures.filled_from(theirs)
        for twin in sorted(beside, key=_depth, reverse=True):
            figures = figures.filled_from(twin.span.figures)
        return figures, failed

    def is_our_event(self, node: Node, figures: Figures, failed: bool) -> bool:
        span, trace = node.span, self._forest.trace(node.trace_key)
        until = min(span.end_ns + _SLACK_NS, 2**63 - 1)
        if reply_id := figures.reply_id:
            for (time_ns,) in self._db.execute(_OUR_REPLIES, (reply_id,)):
                if len(reply_id) > _SHORT_ID or span.start_ns <= time_ns <= until:
                    return True
        values = {
            "since": max(span.start_ns, span.end_ns - _LONGEST_LAG_NS),
            "until": until,
            "failed": failed,
            "model": figures.model or figures.response_model,
            "prompt": figures.prompt,
            "generated": figures.generated or 0,
            "service": span.service,
            "run": trace.wanted_run_id,
            "trace": trace.id.hex(),
            "reply": reply_id,
        }
        return self._db.execute(_OUR_CALLS, values).fetchone() is not None

    def _inner(self, node: Node) -> list[Node]:
        return self._forest.select("trace = ? AND grouped = ? LIMIT 2", node.trace_key, node.id)

    def _outer(self, node: Node) -> list[Node]:
        """The spans around it that are of the same request, nearest first."""
        outers: list[Node] = []
        while node.group and node.group == node.above.request_span and len(outers) < _MOST_LAYERS:
            outer = self._forest.node(self._forest.trace(node.trace_key), node.group)
            assert outer is not None
            outers.append(node := outer)
        return outers

    def _was_retried(self, node: Node) -> bool:
        if not (node.span.failed and node.group):
            return False
        later = "trace = ? AND grouped = ? AND start_ns >= ? AND start_ns > ? LIMIT 1"
        since = node.span.end_ns - _SLACK_NS, node.span.start_ns
        return bool(self._forest.select(later, node.trace_key, node.group, *since))

    def _has_company(self, node: Node) -> bool:
        others = "trace = ? AND grouped = ? AND key != ? AND NOT failed LIMIT 1"
        return bool(self._forest.select(others, node.trace_key, node.group, node.key))

    def _twins_beside(self, node: Node) -> list[Node]:
        """Its twins that are not its ancestors or descendants. Some are in another trace."""
        if node not in self._beside:
            span = node.span
            values = {
                "key": node.key,
                "reply": span.figures.reply_id,
                "shape": shape_of_span(span),
                "scope": span.scope,
                "start": span.start_ns,
                "end": span.end_ns,
            }
            near = self._forest.query(_OVERLAPPING, values)
            self._beside[node] = [other for other in near if _are_twins(node, other)]
        return self._beside[node]


def _depth(node: Node) -> tuple[int, int, bytes]:
    """The span that lies inside the other is nearer the wire."""
    return node.span.start_ns, -node.span.end_ns, node.id


def _likeliest(node: Node, twins: list[Node]) -> list[Node]:
    """Calls that run side by side may look alike. With no reply id, the closest in time is it."""
    span = node.span

    def distance(twin: Node) -> tuple[bool, int, bytes]:
        starts, ends = twin.span.start_ns - span.start_ns, twin.span.end_ns - span.end_ns
        return starts * ends > 0, abs(starts) + abs(ends), twin.id

    by_id, by_scope = [], dict[str, Node]()
    for twin in sorted(twins, key=distance):
        if span.figures.reply_id and twin.span.figures.reply_id:
            by_id.append(twin)
        else:
            by_scope.setdefault(twin.span.scope, twin)
    return [*by_id, *by_scope.values()]


def _are_twins(one: Node, other: Node) -> bool:
    """For two requests that overlap in time, and share their reply id or their shape."""
    outer, inner = (node.span for node in sorted((one, other), key=_depth))
    if outer.figures.reply_id and inner.figures.reply_id:
        # Some servers give one id to several replies.
        may_be_one = outer.scope != inner.scope or shape_of_span(outer) == shape_of_span(inner)
        return may_be_one and outer.figures.reply_id == inner.figures.reply_id
    # With no span around them, each of two instrumentations begins a trace.
    is_near = one.trace_key == other.trace_key or not (one.parent_id or other.parent_id)
    is_inside = inner.end_ns <= outer.end_ns + _SLACK_NS
    return is_near and is_inside and (outer.service, outer.role) == (inner.service, inner.role)
