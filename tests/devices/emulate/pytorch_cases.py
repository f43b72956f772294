"""A user's tests, which use PyTorch as it behaves on a GPU."""

import copy
import io
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import triton
import triton.language as tl

GPU = torch.device("cuda", 0)


@triton.jit
def triple(source, out, count, BLOCK: tl.constexpr = 64):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(source + places, places < count)  # reads too far
    tl.store(out + places, 3 * values, places < count)


@triton.jit
def through_table(table):
    tl.store(tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32)), 7.0)


def tripled(x):
    out = torch.empty(x.shape, device=x.device)
    triple[(triton.cdiv(x.numel(), 64),)](x.contiguous(), out, x.numel())
    return out


def test_the_device():
    assert (torch.cuda.is_available(), torch.cuda.device_count()) == (True, 1)
    assert torch.cuda.get_device_properties(0).gcnArchName == "gfx1250"
    assert (torch.cuda.get_device_capability(), torch.version.hip[0]) == ((12, 5), "7")
    with pytest.raises(RuntimeError, match="invalid device ordinal"):
        torch.zeros(1, device="cuda:1")


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(3, device="cuda") * 2,
        lambda: torch.tensor([1.0], device=0),
        lambda: torch.ones(3).cuda()[1:],
        lambda: torch.ones(3).to("cuda", torch.int8).to(torch.float32),
        lambda: torch.ones(3).to(dtype=torch.float32, device=GPU),
        lambda: torch.ones(3).type_as(torch.ones(1).cuda()),
        lambda: torch.as_tensor(torch.ones(3), device="cuda"),
        lambda: torch.cat([torch.ones(3).cuda()] * 2).sort().values,
        lambda: torch.rand(3, device=GPU, generator=torch.Generator("cuda").manual_seed(1)),
        lambda: torch.ones(3).cuda().new_ones(2),
        lambda: copy.deepcopy(torch.nn.Linear(2, 2).to("cuda")).weight,
    ],
)
def test_tensors_on_the_gpu(make):
    x = make()
    assert (x.device, x.is_cuda, x.cpu().device.type) == (GPU, True, "cpu")
    torch.testing.assert_close(tripled(x), 3 * x)


def test_a_default_device_and_a_saved_tensor():
    with torch.device("cuda"):
        x = torch.ones(2)
    torch.save(x, file := io.BytesIO())
    file.seek(0)
    assert (tripled(torch.load(file)).tolist(), torch.ones(1).is_cuda) == ([3, 3], False)


def test_a_transfer_copies():
    host = torch.ones(4)
    x = host.cuda()
    before = x.cpu()
    triple[(1,)](x, x, 4)
    assert (host.tolist(), before.tolist(), x.tolist()) == ([1] * 4, [1] * 4, [3] * 4)
    assert (x.cuda() is x, host.copy_(x).is_cuda) == (True, False)


def test_the_hosts_tensors_are_refused_unless_pinned():
    with pytest.raises(ValueError, match="cpu tensor"):
        triple[(1,)](torch.ones(4), torch.ones(4), 4)
    with pytest.raises(TypeError, match=r"Use Tensor\.cpu"):
        torch.ones(1).cuda().numpy()
    pinned = torch.ones(4, pin_memory=True)
    triple[(1,)](pinned, pinned, 4)
    assert pinned.tolist() == [3] * 4


def test_views_tables_of_pointers_and_a_resized_tensor():
    x, y = torch.zeros(2, 4, device="cuda"), torch.zeros(1, device="cuda")
    y.data_ptr()
    y.resize_(1 << 20)
    pointers = [x[1].data_ptr(), x.data_ptr() + 4, y[-1:].data_ptr()]
    through_table[(3,)](torch.tensor(pointers, device="cuda"))
    assert (x.tolist(), y[-1].item()) == ([[0, 7, 0, 0], [7, 0, 0, 0]], 7)


def test_a_write_beside_a_view_is_a_warning():
    x = torch.ones(8, device="cuda")
    triple[(1,)](torch.ones(8).cuda(), x[:4], 5)
    assert x.tolist() == [3] * 5 + [1] * 3


class Triple(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        return tripled(x)

    @staticmethod
    def backward(_, gradient):
        return tripled(gradient)


def test_kernels_in_a_backward_pass():
    layer = torch.nn.Linear(2, 2, bias=False).cuda()
    Triple.apply(layer(torch.ones(1, 2).cuda())).sum().backward()
    assert tripled(layer.weight.grad).tolist() == [[9, 9], [9, 9]]


def test_kernels_in_a_custom_operator_and_in_a_thread():
    library = torch.library.Library("mine", "DEF")
    library.define("scale(Tensor x) -> Tensor")
    library.impl("scale", tripled, "CUDA")
    library.impl("scale", lambda x: -x, "CPU")
    with ThreadPoolExecutor() as pool:
        on_gpu = pool.submit(lambda: torch.ops.mine.scale(torch.ones(1, device="cuda"))).result()
    assert (on_gpu.item(), torch.ops.mine.scale(torch.ones(1)).item()) == (3, -1)


def test_sums_of_halves_are_kept_in_floats():
    x = torch.ones(4096, 2, dtype=torch.float16, device="cuda")
    bias = torch.zeros(2, dtype=torch.float16, device="cuda", requires_grad=True)
    torch.nn.functional.layer_norm(x, [2], x[0], bias).backward(x)
    assert bias.grad.tolist() == [4096, 4096]
    with torch.autocast("cuda"):
        assert (x.float().T @ x.float()).dtype == torch.float16


def test_autotuning_takes_the_fewest_repeats():
    calls = []
    configs = [triton.Config({"BLOCK": size}, pre_hook=calls.append) for size in (64, 128)]
    x, out = torch.ones(64, device="cuda"), torch.zeros(64, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        triton.autotune(configs, key=[])(triple)[(1,)](x, out, 64)
    assert (len(calls), out.sum().item()) == (2 * 8 + 1, 192)


def test_faulty_although_the_next_tensor_is_near():
    x, neighbour = torch.ones(16, device="cuda"), torch.ones(64, device="cuda")
    triple[(1,)](x, neighbour, 64)


def test_the_generator_has_an_offset_for_kernels():
    generator = torch.cuda.default_generators[0]
    generator.set_offset(generator.get_offset() + 8)
    assert generator.get_offset() >= 8
    torch.manual_seed(5)
    state, drawn = generator.get_state(), torch.rand(3, device="cuda")
    assert (generator.initial_seed(), generator.get_offset()) == (5, 0)
    generator.set_state(state)
    assert torch.equal(torch.rand(3, device="cuda"), drawn)
