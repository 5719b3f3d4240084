import platform

import pytest

from tinygrad_lecture.compiler import backends, prediction
from tinygrad_lecture.train.loop import Trainer
from tinygrad_lecture.train.plain import PlainLoss


def use(name, monkeypatch):
    if name == "numpy":
        monkeypatch.setattr(backends, "why_no_llvm", lambda: "llvmlite is not installed")
        return
    if reason := backends.why_no_llvm():
        pytest.skip(reason)
    from tinygrad_lecture.compiler.llvm import machine

    monkeypatch.setattr(prediction, "WORTH_MACHINE_CODE", 0)
    baseline = "x86-64" if platform.machine() in ("x86_64", "AMD64") else "generic"
    narrow = {
        "4 lanes": machine.host()._replace(lanes=4, tile_vectors=2),
        "baseline": machine.Processor(baseline, "", 4, 2),
    }
    if name in narrow:
        monkeypatch.setattr(machine, "host", lambda: narrow[name])


@pytest.fixture(params=["llvm", "numpy"])
def backend(request, monkeypatch):
    use(request.param, monkeypatch)
    return request.param


@pytest.fixture(params=["llvm", "4 lanes", "baseline", "numpy"])
def processor(request, monkeypatch):
    """Narrower vectors too. LLVM's baseline processor has no fused multiply-add on x86."""
    use(request.param, monkeypatch)


@pytest.fixture
def no_plain_steps(monkeypatch):
    """Fails if the compiled path hands a step over, which could hide wrong code."""
    advance = Trainer.advance

    def fail(*_):
        pytest.fail("the compiled path handed a step to the plain path")

    def on_its_own(self, most):
        with monkeypatch.context() as patch:  # it raises if the method has been renamed
            if self.history.compiled:
                patch.setattr(PlainLoss, "_measure", fail)
            advance(self, most)

    monkeypatch.setattr(Trainer, "advance", on_its_own)
