"""tf_ctc_ops.torch under PyTorch's transforms, tracers and modes."""

import functools
import io

import pytest

torch = pytest.importorskip("torch")

from torch.autograd import forward_ad  # noqa: E402
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.testing import assert_close  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from tf_ctc_ops.torch import ctc_loss  # noqa: E402

pytestmark = [pytest.mark.needs("torch"), pytest.mark.usefixtures("torch_seed")]

TARGETS = torch.tensor([[1, 2, 0], [3, 3, 1]])
REST = TARGETS, torch.tensor([9, 7]), torch.tensor([2, 3])


def ours(logits, *rest, **options):
    return ctc_loss(logits.log_softmax(-1), *(rest or REST), **options)


def theirs(logits, *rest, **options):
    return torch.nn.functional.ctc_loss(logits.log_softmax(-1), *(rest or REST), **options)


def gradient(function, logits, *rest, **options):
    leaf = logits.clone().requires_grad_()
    return torch.autograd.grad(function(leaf, *rest).sum(), leaf, **options)[0]


def forward_mode(function, logits, direction):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(function(forward_ad.make_dual(logits, direction))).tangent


@pytest.fixture
def logits():
    return torch.randn(9, 2, 4, dtype=torch.float64)


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize(
    "way",
    [
        lambda f, x: torch.func.grad(lambda x: f(x).sum())(x),
        lambda f, x: torch.func.jacrev(lambda x: f(x).sum())(x),
        lambda f, x: torch.func.jacfwd(lambda x: f(x).sum())(x),
        lambda f, x: torch.autograd.functional.jacobian(lambda x: f(x).sum(), x, vectorize=True),
        lambda f, x: gradient(f, x, create_graph=True),
        lambda f, x: gradient(lambda x: checkpoint(f, x, use_reentrant=False), x),
        lambda f, x: torch.compile(torch.func.grad(lambda x: f(x).sum()), backend="aot_eager")(x),
        lambda f, x: gradient(make_fx(lambda x: f(x))(x), x),
        lambda f, x: gradient(lambda x: f(x).mul_(2).div(2), x),
    ],
    ids=[
        *("func.grad", "jacrev", "jacfwd", "batched upstream", "create_graph", "checkpoint"),
        *("func.grad, compiled", "make_fx", "changed in place"),
    ],
)
def test_ways_to_a_gradient(logits, way, reduction):
    expected = gradient(functools.partial(theirs, reduction=reduction), logits)
    assert_close(way(functools.partial(ours, reduction=reduction), logits), expected)


@pytest.mark.parametrize(
    "way",
    [
        forward_mode,
        lambda f, x, v: torch.func.jvp(f, (x,), (v,))[1],
        lambda f, x, v: torch.func.linearize(f, x)[1](v),
        lambda f, x, v: forward_mode(torch.compile(f, backend="eager"), x, v),
        lambda f, x, v: torch.compile(torch.func.jvp, backend="aot_eager")(f, (x,), (v,))[1],
    ],
    ids=["dual", "jvp", "linearize", "dual, compiled", "jvp, compiled"],
)
def test_forward_mode(logits, way):
    direction = torch.randn_like(logits)
    assert_close(way(ours, logits, direction), (gradient(theirs, logits) * direction).sum())


@pytest.mark.parametrize(
    "way",
    [
        lambda x: torch.autograd.functional.hessian(ours, x),
        lambda x: torch.func.hessian(ours)(x),
        lambda x: torch.func.jacfwd(torch.func.jacfwd(ours))(x),
        lambda x: torch.func.jacrev(torch.func.jacfwd(ours))(x),
        lambda x: torch.func.jacrev(torch.func.grad(ours))(x),
        lambda x: forward_mode(lambda x: gradient(ours, x), x, x),
    ],
)
def test_second_derivatives_raise(logits, way):
    with pytest.raises(NotImplementedError, match="no second derivative"):
        way(logits)


@pytest.mark.parametrize("axis", [0, 2])
def test_vmap(logits, axis):
    stack = torch.stack([logits, -logits, 2 * logits], axis)
    targets = torch.stack([TARGETS, TARGETS.flip(0).clamp(min=1), TARGETS.clamp(max=2)])
    rows = [(x, y, *REST[1:]) for x, y in zip(stack.unbind(axis), targets, strict=True)]
    step = torch.vmap(torch.func.grad_and_value(ours), (axis, 0, None, None))
    gradients, losses = step(stack, targets, *REST[1:])
    assert_close(losses, torch.stack([theirs(*row) for row in rows]))
    assert_close(gradients, torch.stack([gradient(theirs, *row) for row in rows]))
    expected = torch.stack([gradient(theirs, x) for x in stack.unbind(axis)], axis)
    assert_close(gradient(torch.vmap(ours, axis), stack), expected)
    by_targets = torch.vmap(lambda y: ours(logits, y, *REST[1:]))(targets)
    assert_close(by_targets, torch.stack([theirs(logits, y, *REST[1:]) for y in targets]))


@pytest.mark.parametrize("is_padded", [False, True])
def test_a_saved_trace_takes_other_sizes_and_lengths(logits, is_padded):
    first = TARGETS if is_padded else torch.tensor([1, 2, 3, 3, 1])
    file = io.BytesIO()
    torch.jit.save(torch.jit.trace(lambda *x: ours(*x), (logits, first, *REST[1:])), file)
    traced = torch.jit.load(io.BytesIO(file.getvalue()))
    targets = torch.randint(1, 5, (3, 12) if is_padded else (17,))
    other = torch.randn(30, 3, 5), targets, torch.tensor([30, 25, 9]), torch.tensor([12, 5, 0])
    assert_close(traced(*other), theirs(*other))
    assert_close(gradient(traced, *other), gradient(theirs, *other))


def test_export(logits):
    class Model(torch.nn.Module):
        def forward(self, *arguments):
            return ours(*arguments)

    exported = torch.export.export(Model(), (logits, *REST)).module()
    other = logits, TARGETS, torch.tensor([5, 9]), torch.tensor([1, 2])
    assert_close(exported(*other), theirs(*other))


def test_what_the_docs_list_as_unsupported_raises(logits):
    for graph in (torch.jit.trace(lambda x: ours(x), logits), make_fx(lambda x: ours(x))(logits)):
        with pytest.raises(RuntimeError, match="no forward-mode derivative in a traced"):
            forward_mode(graph, logits, logits)
        with pytest.raises(RuntimeError, match="no forward-mode derivative in a traced"):
            torch.func.jvp(graph, (logits,), (logits,))
        with pytest.raises(RuntimeError, match="setup_context"):
            torch.func.grad(graph)(logits)
    with pytest.raises(RuntimeError, match="Functionalize"):
        torch.func.functionalize(ours)(logits)
    with pytest.raises(torch.jit.frontend.NotSupportedError):
        torch.jit.script(ctc_loss)


def test_inference_mode(logits):
    with torch.inference_mode():
        assert_close(ours(logits), theirs(logits))


class Uploads(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.blocks = []

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        if function is torch.ops.aten._to_copy.default and arguments[0].device != result.device:
            self.blocks.append(not options.get("non_blocking"))
        if function.namespace == "tf_ctc_ops":
            assert all(x.is_meta for x in arguments if torch.is_tensor(x))
        return result


@pytest.mark.parametrize("place", ["cpu", "meta"])
@pytest.mark.parametrize("targets", [TARGETS, torch.tensor([1, 2, 3, 3, 1]).int()])
def test_another_device_gets_one_upload_and_is_never_read(targets, place):
    """The meta device stands in for a GPU. It has no values, so reading one would raise."""
    logits = torch.empty(9, 2, 4, dtype=torch.float16, device="meta", requires_grad=True)
    rest = [x.to(place) for x in (targets, *REST[1:])]
    with Uploads() as uploads:
        loss = ctc_loss(logits, *rest)
        loss.backward()
    assert (loss.shape, loss.dtype, logits.grad.shape) == ((), logits.dtype, logits.shape)
    assert uploads.blocks == ([False] if place == "cpu" else [])
