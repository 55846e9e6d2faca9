"""Has each call of one process judged, and keeps count."""

from __future__ import annotations

import os
import threading
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from attndiff.auditing.deferral import Deferral
from attndiff.auditing.listeners import LISTENERS, Backlog, Layer, Place, Source
from attndiff.auditing.request import Request
from attndiff.auditing.tally import Tally
from attndiff.conventions.arguments import Values
from attndiff.judge_library import Judge, Judgement, Outcome, host_tensor, in_plugin_format
from attndiff.versions import flash_attention_backend

if TYPE_CHECKING:
    from attndiff.auditing.late_judging import LateJudging
    from attndiff.auditing.series import KeptCall, Series

# The devices that must not be kept waiting.
LATE_DEVICES = ("cuda",)
# Less than what may be under way, so that judging and the program overlap.
_MOST_UNREAD, _MOST_UNREAD_BYTES = 128, 1 << 29
# The library's threads may still read the memory of one that was interrupted.
_draining: set[Auditor] = set()


class Auditor:
    """A listener that never raises: what goes wrong here is no affair of the program's."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.start_afresh()

    def start_afresh(self) -> None:
        self._lock = threading.RLock()
        self._tally: Tally | None = None
        self._judges: dict[object, Judge] = {}
        self._late: LateJudging | None = None
        self._deferral = Deferral()
        self._unread: list[tuple[KeptCall, Place]] = []
        self._calls = self._step = self._unread_bytes = 0
        self._layers_of_step: set[Layer] = set()
        self.has_stored = False

    @property
    def tally(self) -> Tally:
        if self._tally is None:
            self._tally = Tally(self._request.folder)
        return self._tally

    def backlog_for(self, source: Source, layer: Layer) -> Backlog | None:
        return self._put_off if (source, layer) in self._deferral.may_wait else None

    def on_call(self, source: Source, layer: Layer, values: Values, inner: list[Source]) -> None:
        from attndiff.auditing.series import Series, columns_of

        with self._lock:
            attends = "token_wise" not in values
            self._read_backlog(has_stepped=attends and layer in self._layers_of_step)
            place, device = self._next_place(layer, attends), values["q"].device
            if self._is_late(device):
                try:
                    self._deferral.note(source, layer, self._step, values)
                except RuntimeError:  # a subclass of Tensor may have no memory to ask for
                    self._deferral.give_up()
            self._judge([Series(source, inner, columns_of(values), [place])], device)

    def on_unseen(self, source: Source, layer: Layer, reason: str, count: int = 1) -> None:
        with self._lock:
            self.tally.add_unjudged(source, reason, count, self._calls, layer.number)
            self._calls += count

    def on_trouble(self, text: str) -> None:
        with self._lock:
            self.tally.add_trouble(text)

    def close(self) -> None:
        with self._lock:
            if self._tally is None:
                return
            if self._late is not None:
                self._read_backlog(has_stepped=True)
                _draining.add(self)
                try:
                    self._late.drain()
                    _draining.remove(self)
                except Exception as error:
                    self._tally.add_trouble(repr(error))
            self._tally.waiting = False
            self._tally.write()

    def judge_now(self, judge: Judge, values: Values, place: Place, rows: int | None) -> Judgement:
        """The first call that is wrong is stored."""
        from attndiff.auditing.parts import on_host

        scalars = {
            **place,
            "on_gpu": int(not values["q"].is_cpu),
            "store": int(not self.has_stored),
        }
        if rows is not None:
            scalars["rows"] = rows
        arrays = {}
        for name, value in on_host(values).items():
            if isinstance(value, (int, float)):
                scalars[name] = value  # type: ignore[assignment]
            else:
                arrays[name] = in_plugin_format(value)
        judgement = judge.judge(scalars, [host_tensor(*item) for item in arrays.items()])
        self.has_stored = self.has_stored or judgement.outcome == Outcome.WRONG
        return judgement

    def count(self, source: Source, place: Place, judgement: Judgement) -> int:
        tally, outcome = self.tally, judgement.outcome
        if outcome == Outcome.INVALID:
            self._count_unjudged(source, place, judgement.text)
        elif outcome == Outcome.FAILED:
            tally.add_trouble(judgement.text)
        else:
            tally.judged += 1
            tally.failed += outcome == Outcome.WRONG
        return int(outcome)

    def _count_unjudged(self, source: Source, place: Place, reason: str) -> None:
        self.tally.add_unjudged(source, reason, 1, place["call"], place.get("layer"))

    def _put_off(self, layer: Layer, call: KeptCall, size: int) -> None:
        with self._lock:
            if layer in self._layers_of_step:
                self._read_backlog(has_stepped=True)
            self._unread.append((call, self._next_place(layer, True)))
            self._unread_bytes += size
            if (
                not self._deferral.may_wait.get((call.reader.source, layer))
                or len(self._unread) >= _MOST_UNREAD
                or self._unread_bytes >= _MOST_UNREAD_BYTES
            ):
                self._read_backlog(has_stepped=False)

    def _read_backlog(self, has_stepped: bool) -> None:
        """`has_stepped` if its step has ended before the last layer came."""
        if not self._unread:
            return
        from attndiff.auditing.series import series_in

        unread, self._unread, self._unread_bytes = self._unread, [], 0
        by_device = defaultdict(list)
        try:
            for series in series_in(unread, has_stepped, self._decline_unread):
                by_device[series.columns["q"][0].device].append(series)
        except Exception as error:
            self.tally.add_trouble(repr(error))
        for device, batch in by_device.items():
            self._judge(batch, device)

    def _decline_unread(self, source: Source, place: Place, reason: str) -> None:
        self._deferral.give_up()
        self._count_unjudged(source, place, reason)

    def _is_late(self, device: Any) -> bool:
        return self._request.rows is None and device.type in LATE_DEVICES

    def _judge(self, batch: list[Series], device: Any) -> None:
        try:
            if self._is_late(device):
                self._late_judging().submit(batch, device)
                return
            for series in batch:
                judge = self.judge_of(series.source, series.inner, device)
                for number, place in enumerate(series.places):
                    judgement = self.judge_now(
                        judge, series.values_of(number), place, self._request.rows
                    )
                    self.count(series.source, place, judgement)
        except (TypeError, RuntimeError) as error:  # such as a dtype, or a full device
            for source, _, _, places in batch:
                for place in places:
                    self._count_unjudged(source, place, f"its tensors could not be read: {error}")
        except Exception as error:
            self.tally.add_trouble(repr(error))

    def _next_place(self, layer: Layer, attends: bool) -> Place:
        """A step ends where a layer attends again."""
        place = {"call": self._calls}
        self._calls += 1
        if layer.number is None:
            return place
        if attends:
            if layer in self._layers_of_step:
                self._layers_of_step.clear()
                self._step += 1
            self._layers_of_step.add(layer)
        place["layer"], place["step"] = layer.number, self._step
        return place

    def judge_of(self, source: Source, inner: list[Source], device: Any) -> Judge:
        """A function may round as those do that it calls."""
        key = source, *inner
        if key not in self._judges:
            from attndiff.torch_gpu import gpu_of, preferred_rocm_backend

            gpu = gpu_of(device)
            self.tally.add_function(source, gpu.name)
            conventions = [one.convention for one in key]
            configs = sorted({one.adapters[0] for one in conventions if one.adapters})
            is_flash = any(config.startswith("flash-attn") for config in configs)
            self._judges[key] = Judge(
                self._request.program,
                configs=configs,
                architecture=gpu.architecture,
                rocm_backend=flash_attention_backend() if is_flash else preferred_rocm_backend(),
                rounding=self._request.rounding,
                name=source.convention.label,
                function=source.function,
                spool=self.tally.stem,
            )
        return self._judges[key]

    def _late_judging(self) -> LateJudging:
        if self._late is None:
            from attndiff.auditing.late_judging import LateJudging

            self._late = LateJudging(self)
            self.tally.waiting = True
            self.tally.write()
        return self._late


def _start_afresh_in_child() -> None:
    for listener in LISTENERS:
        if isinstance(listener, Auditor):
            listener.start_afresh()


os.register_at_fork(after_in_child=_start_afresh_in_child)
